package main

import (
	"context"
	"fmt"
	"net/http/httptest"
	"slices"
	"strings"

	"github.com/bridle-agent/bridle/internal/demo"
	"github.com/bridle-agent/bridle/internal/testbed"
)

// A wholeTask is played from start to end. It ends on the observation from which a model would give its answer.
type wholeTask struct {
	name  string
	serve func(context.Context) (*stage, error)
}

var portalTask = wholeTask{"Portal: sign in, find an order", findOrder}

func (k *kit) tasks() []wholeTask {
	return []wholeTask{
		{"Register a supplier", registerSupplier},
		portalTask,
		{"DokuWiki: log in, edit, save", editWiki},
		{"Django admin: log in, find, change", changeOrder},
		{"sqlite-web: insert a row", k.insertPart},
		{"`stdtypes.html`: look up a method", lookUpMethod},
	}
}

const credentials = "Log in as " + testbed.Username + " with the password " + testbed.Password + ". "

func registerSupplier(ctx context.Context) (*stage, error) {
	s, err := serveRegistration(ctx)
	if err != nil {
		return nil, err
	}
	s.text = "Register Harbour Tools as a preferred supplier: Mira Novak, mira@example.com, +48 58 555 0142, " +
		"12 Dock Road, 80-001 Gdansk, Poland. Note that it delivers on Mondays."
	s.steps = []step{register}
	return s, nil
}

func findOrder(context.Context) (*stage, error) {
	portal := httptest.NewServer(demo.New(demo.Options{}))
	s := browse(portal.URL+"/orders", "Sign in", func() error { portal.Close(); return nil })
	s.text = "Sign in as " + demo.Username + " with the password " + demo.Password + ". Why is order " + demo.BlockedOrder + " blocked?"
	s.steps = []step{
		{moves: []move{
			fillIn("Username", "username", demo.Username), fillIn("Password", "password", demo.Password), clickOn("button", "Sign in"),
		}, shows: "Got it"},
		{moves: []move{clickOn("button", "Got it")}, shows: "Order ID", hides: "Got it"},
		{moves: []move{fillIn("Order ID", "q", demo.BlockedOrder), clickOn("button", "Search")}, shows: demo.BlockedOrder, hides: demo.ShippedOrder},
		clickShows("link", "Details", "Held at customs", plainText),
	}
	return s, nil
}

func (k *kit) insertPart(ctx context.Context) (*stage, error) {
	app, err := testbed.StartSQLiteWeb(ctx, k.path("venv/bin/python"))
	if err != nil {
		return nil, err
	}
	const part, shelf = "PT-099", "Z9"
	s := browse(app.URL, "parts", app.Close)
	s.text = "Add the part " + part + ", on shelf " + shelf + "."
	s.steps = []step{
		clickShows("link", "parts", "Structure", controls),
		clickShows("link", "Insert", "include all columns", controls),
		{moves: []move{fillIn("code", "code", part), fillIn("shelf", "shelf", shelf), clickOn("button", "Insert")}, shows: "Successfully inserted", in: plainText},
	}
	s.check = func(ctx context.Context) error {
		if saved, err := app.Shelf(ctx, part); saved != shelf {
			return fmt.Errorf("the database has %q (%w)", saved, err)
		}
		return nil
	}
	return s, nil
}

func editWiki(ctx context.Context) (*stage, error) {
	wiki, err := testbed.StartDokuWiki(ctx)
	if err != nil {
		return nil, err
	}
	const source = "The nightly backup starts at 03:30 UTC."
	s := browse(wiki.URL+"/doku.php", "Log In", wiki.Close)
	s.text = credentials + "Replace the text of the runbook with: " + source
	s.steps = []step{
		clickShows("link", "Log In", "Remember me", controls),
		{moves: []move{
			fillIn("Username", "u", testbed.Username), fillIn("Password", "p", testbed.Password), clickOn("button", "Log In"),
		}, shows: "Log Out"},
		clickShows("link", "Runbook", "After an outage", controls),
		clickShows("link", "Edit this page", "Edit summary", controls),
		{moves: []move{fillIn("", "wikitext", source), clickOn("button", "Save")}, shows: source, hides: "Edit summary", in: plainText},
	}
	s.check = func(context.Context) error {
		if saved, err := wiki.Page("ops:runbook"); err != nil || strings.TrimSpace(saved) != source {
			return fmt.Errorf("the page on disk is %q (%w)", saved, err)
		}
		return nil
	}
	return s, nil
}

var toDjangoOrders = []step{
	{moves: []move{
		fillIn("Username", "username", testbed.Username), fillIn("Password", "password", testbed.Password), clickOn("button", "Log in"),
	}, shows: "Site administration"},
	clickShows("link", "Orders", "SO-1059", controls),
}

func changeOrder(ctx context.Context) (*stage, error) {
	admin, err := testbed.StartDjango(ctx)
	if err != nil {
		return nil, err
	}
	const customer, due = "Delta Florists", "2026-06-15"
	s := browse(admin.URL+"/admin/", "Log in", admin.Close)
	s.text = credentials + "Move order SO-1007 to " + customer + ", due " + due + "."
	s.steps = slices.Concat(toDjangoOrders, []step{
		{moves: []move{fillIn("Search", "q", "SO-1007"), clickOn("button", "Search")}, shows: "SO-1007", hides: "SO-1059"},
		clickShows("link", "SO-1007", "Change order", controls),
		{moves: []move{
			chooseIn("Customer", "customer", customer), fillIn("Due date", "due", due), clickOn("button", "Save"),
		}, shows: "was changed successfully", in: plainText},
	})
	s.check = func(ctx context.Context) error {
		orders, err := admin.Orders(ctx)
		if order := orders["SO-1007"]; err == nil && (order.Customer != customer || order.Due != due) {
			return fmt.Errorf("the database has %+v", order)
		}
		return err
	}
	return s, nil
}

// lookUpMethod lets each tool use its search, not a snapshot of the whole page.
func lookUpMethod(ctx context.Context) (*stage, error) {
	s, err := servePythonDocs(ctx)
	if err != nil {
		return nil, err
	}
	s.text = "Which method tells the number of ones in an integer, and what else is that number called?"
	s.steps = []step{{moves: []move{{verb: search, text: "number of ones"}}, shows: "population count"}}
	return s, nil
}
