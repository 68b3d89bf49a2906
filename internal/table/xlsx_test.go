package table

import (
	"bytes"
	"slices"
	"testing"

	"github.com/xuri/excelize/v2"
)

// The sheet's XML is what varies: changes to the zip would only break its checksums.
func FuzzSheet(f *testing.F) {
	const header = `<row r="1"><c r="A1" t="str"><v>order id</v></c></row>`
	f.Add(`<row r="2"><c r="A2" s="0"><v>0.30000000000000004</v></c><c t="b"><v>1</v></c></row><row hidden="1"><c t="s"><v>0</v></c></row>`, "A2:A3")
	f.Add(`<row r="3"><c r="B3" t="inlineStr"><is><t>a</t></is></c></row>`, "A1")
	f.Fuzz(func(t *testing.T, rows, merged string) {
		var content bytes.Buffer
		file := excelize.NewFile()
		file.Sheet.Clear()
		file.Pkg.Store("xl/worksheets/sheet1.xml", []byte(`<worksheet xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"><sheetData>`+
			header+rows+`</sheetData><mergeCells><mergeCell ref="`+merged+`"/></mergeCells></worksheet>`))
		if err := file.Write(&content); err != nil {
			t.Fatal(err)
		}
		table, err := Parse("a.xlsx", content.Bytes(), wanted)
		if err == nil && (len(values(table)) > len(rows) || !slices.IsSortedFunc(table.Rows, func(a, b Row) int { return a.Number - b.Number })) {
			t.Errorf("the rows are %+v", table.Rows)
		}
	})
}
