package table

import (
	"bytes"
	"encoding/xml"
	"fmt"

	"github.com/xuri/excelize/v2"

	"github.com/bridle-agent/bridle/internal/plain"
)

const (
	// maxSheetCells counts the empty cells before a row's last too: the library makes each, at some 250 bytes.
	maxSheetCells = 5_000_000
	// maxMerged is low because the library compares each range with every other.
	maxMerged = 20_000
)

// checkParts refuses a workbook that is small as XML, but that the library would take long or much memory to read.
func checkParts(file *excelize.File) (err error) {
	for _, part := range file.Pkg.Range {
		if content, is := part.([]byte); is && err == nil {
			err = checkPart(content)
		}
	}
	return err
}

func checkPart(content []byte) error {
	var depth, cells, column, merged int
	for decoder := xml.NewDecoder(bytes.NewReader(content)); ; {
		token, _ := decoder.RawToken() // a part that is no XML, such as a picture, is not read as a sheet either
		switch element := token.(type) {
		case nil:
			return nil
		case xml.EndElement:
			depth--
		case xml.StartElement:
			switch depth++; element.Name.Local {
			case "row":
				column = 0
			case "c":
				added := max(1, columnOf(element)-column)
				cells, column = cells+added, column+added
			case "mergeCell":
				merged++
			}
		}
		switch {
		case depth > plain.MaxDepth:
			return plain.ErrTooDeep
		case cells > maxSheetCells:
			return fmt.Errorf("a sheet has over %d cells, with the empty ones; split it up, or save it as CSV", maxSheetCells)
		case merged > maxMerged:
			return fmt.Errorf("a sheet has over %d merged ranges; unmerge them", maxMerged)
		}
	}
}

func columnOf(cell xml.StartElement) (column int) {
	for _, attribute := range cell.Attr {
		if attribute.Name.Local == "r" {
			column, _, _ = excelize.CellNameToCoordinates(attribute.Value) // the library refuses a bad name later
		}
	}
	return column
}
