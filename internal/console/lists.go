package console

import (
	"github.com/bridle-agent/bridle/internal/service"
	"github.com/bridle-agent/bridle/internal/store"
)

func schedules(v *visit) page {
	return page{Template: "schedules", Section: "/schedules", Title: "Schedules", Data: struct {
		Schedules []service.Schedule
		Access    access
	}{list[service.Schedule](v, "/v1/schedules"), accessOf(v)}}
}

func recipes(v *visit) page {
	return page{Template: "recipes", Section: "/recipes", Title: "Recipes", Data: struct {
		Recipes []service.SavedRecipe
		Access  access
	}{list[service.SavedRecipe](v, "/v1/recipes"), accessOf(v)}}
}

func profiles(v *visit) page {
	return page{Template: "profiles", Section: "/profiles", Title: "Profiles", Data: list[service.Credential](v, "/v1/profiles")}
}

func secrets(v *visit) page {
	return page{Template: "secrets", Section: "/secrets", Title: "Secrets", Data: list[service.Credential](v, "/v1/secrets")}
}

func keys(v *visit) page {
	return page{Template: "keys", Section: "/keys", Title: "Keys", Data: list[store.Key](v, "/v1/keys")}
}
