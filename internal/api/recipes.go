package api

import (
	"context"

	"github.com/danielgtaylor/huma/v2"

	"github.com/bridle-agent/bridle/internal/service"
)

// Named names a recipe, a secret or a profile.
type Named struct {
	Name string `path:"name"`
}

type recipeSource struct {
	YAML  string `json:"yaml,omitempty" doc:"The recipe"`
	RunID string `json:"run_id,omitempty" doc:"Or the run to take it from"`
	// Keep is for the console, where a name is typed without the list at hand.
	Keep bool `json:"keep_existing,omitempty" doc:"Answer 409 rather than replace a recipe of that name"`
}

type recipeReply = reply[service.SavedRecipe]

func (s *Server) recipeRoutes() {
	handle(s, route{id: "listRecipes", method: "GET", path: "/v1/recipes", role: Viewer, summary: "List the saved recipes"},
		func(ctx context.Context, _ *none) (*reply[list[service.SavedRecipe]], error) {
			return listOf(s.Service.Recipes(ctx, tenantOf(ctx)))
		})
	handle(s, route{id: "getRecipe", method: "GET", path: "/v1/recipes/{name}", role: Viewer, summary: "Get a saved recipe"},
		func(ctx context.Context, in *Named) (*recipeReply, error) {
			return ok(s.Service.Recipe(ctx, tenantOf(ctx), in.Name))
		})
	handle(s, route{id: "saveRecipe", method: "PUT", path: "/v1/recipes/{name}", role: Operator, summary: "Save a recipe, for a submission's recipe_name"}, s.saveRecipe)
	handle(s, route{id: "deleteRecipe", method: "DELETE", path: "/v1/recipes/{name}", role: Operator, summary: "Delete a saved recipe"},
		func(ctx context.Context, in *Named) (*none, error) {
			return nil, s.Service.DeleteRecipe(ctx, tenantOf(ctx), in.Name)
		})
}

func (s *Server) saveRecipe(ctx context.Context, in *struct {
	Named
	Body recipeSource
}) (_ *recipeReply, err error) {
	text := in.Body.YAML
	if (text == "") == (in.Body.RunID == "") {
		return nil, huma.Error422UnprocessableEntity("give one of yaml and run_id")
	}
	if _, err := s.Service.Recipe(ctx, tenantOf(ctx), in.Name); in.Body.Keep && err == nil {
		return nil, huma.Error409Conflict("there is a recipe of that name already; choose another, or delete that one first")
	}
	if text == "" {
		if text, err = s.Service.RunRecipe(ctx, tenantOf(ctx), in.Body.RunID); err != nil {
			return nil, err
		}
	}
	return ok(s.Service.PutRecipe(ctx, tenantOf(ctx), in.Name, text))
}
