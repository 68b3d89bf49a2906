package service

import (
	"context"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/bridle-agent/bridle"
	"github.com/bridle-agent/bridle/internal/store"
)

const recipes shelf[string] = "recipe"

// SavedRecipe is a recipe that a tenant's submissions can name.
type SavedRecipe struct {
	Name    string    `json:"name"`
	Task    string    `json:"task"`
	URL     string    `json:"url"`
	Params  []string  `json:"params"`
	YAML    string    `json:"yaml,omitempty" doc:"Left out of a list."`
	Updated time.Time `json:"updated"`
}

// head is the top of a recipe's or a flow's file.
type head struct {
	Name, Task, URL string
	Params          []string
}

func headOf(text string) (h head) {
	_ = yaml.Unmarshal([]byte(text), &h) // the file has been checked, and this is only to show
	return h
}

func showRecipe(item shelved[string]) SavedRecipe {
	h := headOf(item.value)
	return SavedRecipe{item.name, h.Task, h.URL, append([]string{}, h.Params...), item.value, item.updated}
}

// PutRecipe stores a recipe, in place of any with its name.
func (s *Service) PutRecipe(ctx context.Context, tenant, name, text string) (SavedRecipe, error) {
	if _, err := bridle.ParseRecipe([]byte(text)); err != nil {
		return SavedRecipe{}, invalid(err)
	}
	item, err := recipes.put(ctx, s, tenant, name, text)
	return showRecipe(item), err
}

// Recipe returns a saved recipe.
func (s *Service) Recipe(ctx context.Context, tenant, name string) (SavedRecipe, error) {
	item, err := recipes.get(ctx, s, tenant, name)
	return showRecipe(item), err
}

// Recipes lists a tenant's recipes.
func (s *Service) Recipes(ctx context.Context, tenant string) ([]SavedRecipe, error) {
	list, err := recipes.list(ctx, s, tenant)
	return convert(list, func(item shelved[string]) SavedRecipe {
		recipe := showRecipe(item)
		recipe.YAML = ""
		return recipe
	}), err
}

// DeleteRecipe removes a recipe.
func (s *Service) DeleteRecipe(ctx context.Context, tenant, name string) error {
	return recipes.delete(ctx, s, tenant, name)
}

// learnt is a run's recipe, or why it has none.
type learnt struct{ YAML, Reason string }

// RunRecipe returns the YAML of the recipe that a run came to, or ErrConflict and why it has none.
func (s *Service) RunRecipe(ctx context.Context, tenant, id string) (string, error) {
	if _, err := s.row(ctx, tenant, id); err != nil {
		return "", err
	}
	recipe := learnt{Reason: "only a run that succeeded has a recipe"}
	sealed, err := s.db.Body(ctx, id, store.Recipe)
	if err == nil && len(sealed) > 0 {
		err = s.sealer.open(id, sealed, &recipe)
	}
	if err == nil && recipe.YAML == "" {
		err = refuse(ErrConflict, "%s", recipe.Reason)
	}
	return recipe.YAML, err
}
