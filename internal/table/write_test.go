package table

import (
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/xuri/excelize/v2"
)

func TestALongCellIsCutAsExcelCounts(t *testing.T) {
	text := workbookCell(strings.Repeat("😀", 20_000), 0).(excelize.Cell).Value.(string)
	if units := len(utf16.Encode([]rune(text))); units > excelize.TotalCellChars || !strings.HasSuffix(text, "no more)") {
		t.Errorf("the cell has %d units, and ends in %q", units, text[len(text)-8:])
	}
}
