package store

import "context"

// Piece is a part of a file that a resume needs. Paths are under the home, with slashes.
type Piece struct {
	Path    string
	Start   int64
	Content []byte
}

// AddPiece stores a piece in place of all from its start on.
func (t *Tx) AddPiece(ctx context.Context, run string, p Piece) error {
	if _, err := t.exec(ctx, `DELETE FROM checkpoints WHERE run = $1 AND path = $2 AND start >= $3`, run, p.Path, p.Start); err != nil {
		return err
	}
	return t.execOne(ctx, `INSERT INTO checkpoints (run, path, start, content) VALUES ($1, $2, $3, $4)`, run, p.Path, p.Start, p.Content)
}

// Pieces returns a run's pieces, those of each file in order.
func (q queries) Pieces(ctx context.Context, run string) ([]Piece, error) {
	return all(ctx, q, func(p *Piece) []any { return []any{&p.Path, &p.Start, &p.Content} },
		`SELECT path, start, content FROM checkpoints WHERE run = $1 ORDER BY path, start`, run)
}

// DeletePieces is for a run that will not be resumed.
func (t *Tx) DeletePieces(ctx context.Context, run string) error {
	_, err := t.exec(ctx, `DELETE FROM checkpoints WHERE run = $1`, run)
	return err
}

// Artefact is a file that a run left. Here its name is its path under the home.
type Artefact struct {
	Name string `json:"name"`
	Size int64  `json:"size"`
}

// AddArtefact lists a file as a run's.
func (t *Tx) AddArtefact(ctx context.Context, run string, a Artefact) error {
	return t.execOne(ctx, `INSERT INTO artefacts (run, path, size) VALUES ($1, $2, $3) ON CONFLICT (run, path) DO UPDATE SET size = $3`, run, a.Name, a.Size)
}

// Artefacts returns a run's files, sorted.
func (q queries) Artefacts(ctx context.Context, run string) ([]Artefact, error) {
	return all(ctx, q, func(a *Artefact) []any { return []any{&a.Name, &a.Size} }, `SELECT path, size FROM artefacts WHERE run = $1 ORDER BY path`, run)
}
