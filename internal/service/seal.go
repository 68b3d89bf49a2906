package service

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"encoding/json"
	"errors"

	"github.com/bridle-agent/bridle/internal/locker"
	"github.com/bridle-agent/bridle/internal/store"
)

const sealVersion = 1

// sealer encrypts what the database keeps, with the home's key. A label says whose
// value it is, so that one row cannot be passed off as another.
type sealer struct {
	cipher     cipher.AEAD
	clusterKey []byte
}

// newSealer refuses a key other than that of the database's first node.
func newSealer(ctx context.Context, db *store.Store, home string) (s sealer, err error) {
	key, err := locker.DeriveKey(home, "service value")
	if err != nil {
		return s, err
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return s, err
	}
	if s.cipher, err = cipher.NewGCMWithRandomNonce(block); err != nil {
		return s, err
	}
	if s.clusterKey, err = locker.DeriveKey(home, "cluster"); err != nil {
		return s, err
	}
	const check = "key check"
	return s, db.Update(ctx, func(tx *store.Tx) error {
		if err := tx.Lock(ctx, check); err != nil {
			return err
		}
		item, err := tx.Item(ctx, "", check, "")
		if errors.Is(err, ErrNotFound) {
			return tx.PutItem(ctx, store.Item{Kind: check, Value: s.sealBytes(check, nil)})
		} else if err != nil {
			return err
		}
		if _, err := s.openBytes(check, item.Value); err != nil {
			return errors.New("the database was set up with another key; set " + locker.KeyVariable + " to the content of the file \"key\" in the first node's home")
		}
		return nil
	})
}

func (s sealer) sealBytes(label string, plain []byte) []byte {
	return s.cipher.Seal([]byte{sealVersion}, nil, plain, []byte(label))
}

func (s sealer) openBytes(label string, sealed []byte) ([]byte, error) {
	if len(sealed) > 0 && sealed[0] == sealVersion {
		if plain, err := s.cipher.Open(nil, nil, sealed[1:], []byte(label)); err == nil {
			return plain, nil
		}
	}
	return nil, refuse(nil, "what the database has for %s is damaged, or from a later Bridle", label)
}

func (s sealer) seal(label string, value any) []byte { return s.sealBytes(label, encode(value)) }

func (s sealer) open(label string, sealed []byte, into any) error {
	plain, err := s.openBytes(label, sealed)
	if err != nil {
		return err
	}
	return json.Unmarshal(plain, into)
}

// encode is for values that are known to be JSON: this package's own, and submissions that have been checked.
func encode(value any) json.RawMessage {
	text, _ := json.Marshal(value)
	return text
}

// ClusterKey signs the requests from node to node.
func (s *Service) ClusterKey() []byte { return s.sealer.clusterKey }
