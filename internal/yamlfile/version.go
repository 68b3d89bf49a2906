package yamlfile

import (
	"fmt"
	"slices"
	"strconv"

	"go.yaml.in/yaml/v3"
)

// DecodeVersioned is Decode for a format with a version. It reads that first, as
// a newer format would otherwise fail on its new keys.
func DecodeVersioned(what, file string, text []byte, version int, into any) error {
	root, err := Parse(what, file, text)
	if err != nil {
		return err
	}
	if root != nil && root.Kind == yaml.MappingNode { // the library's own decoding would compare each key with every other
		for pair := range slices.Chunk(root.Content, 2) {
			if given, _ := strconv.Atoi(pair[1].Value); pair[0].Value == "version" && given > version {
				return fmt.Errorf("%s:%d: %w", file, pair[1].Line, WrongVersion(what, given, version))
			}
		}
	}
	return decodeRoot(what, file, root, into)
}

// WrongVersion is the error for a file whose version is not the one that this Bridle reads.
func WrongVersion(what string, given, version int) error {
	if given > version {
		return fmt.Errorf("the %s is of version %d, and this Bridle reads %d; upgrade Bridle", what, given, version)
	}
	return fmt.Errorf("this is no %s: it lacks `version: %d`", what, version)
}
