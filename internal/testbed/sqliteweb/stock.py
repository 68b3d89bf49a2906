"""Serves a new database of parts with sqlite-web, on any free port."""

import sqlite3
import sys

from sqlite_web.sqlite_web import main

with sqlite3.connect("stock.db") as database:
    database.execute("CREATE TABLE parts (code VARCHAR(9) PRIMARY KEY, shelf VARCHAR(9))")
    parts = [(f"PT-{n}", f"{'ABC'[n % 3]}{n % 7}") for n in range(100, 140)]
    database.executemany("INSERT INTO parts VALUES (?, ?)", parts)

sys.argv[1:] = ["--no-browser", "--port", "0", "stock.db"]
main()
