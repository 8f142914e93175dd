// A table of any length, of which one page is in the document at a time.
//
// Rows are numbers. A column has a `title`, `key(row)` to sort by (a number, a string or null),
// `show(row)` for the cell's contents, and optionally a CSS class as `style`.
class PagedTable {
  constructor(columns, rows, { sortedBy = null, descending = false, isWinner, pageSize = 20 }) {
    Object.assign(this, { columns, sortedBy, descending, isWinner, pageSize });
    this.table = el("table");
    this.pager = el("div.controls");
    this.element = el("div", el("div.scroll", this.table), this.pager);
    this.setRows(rows);
  }

  setRows(rows) {
    this.rows = rows;
    if (this.sortedBy != null) {
      const keys = [];
      for (const row of rows) keys[row] = this.sortedBy.key(row);
      const sign = this.descending ? -1 : 1;
      // Rows that have no key come last in both directions.
      this.rows = rows
        .filter((row) => keys[row] != null)
        .sort((a, b) => (keys[a] < keys[b] ? -sign : keys[a] > keys[b] ? sign : 0))
        .concat(rows.filter((row) => keys[row] == null));
    }
    this.turnTo(0);
  }

  heading(column) {
    const isSorted = column === this.sortedBy;
    const heading = el(
      `th.${column.style ? "left" : ""}`,
      button(column.title, () => {
        this.descending = isSorted && !this.descending;
        this.sortedBy = column;
        this.setRows(this.rows);
        this.table.querySelector("[aria-sort] button").focus();
      }),
    );
    if (isSorted) heading.setAttribute("aria-sort", this.descending ? "descending" : "ascending");
    return heading;
  }

  turnTo(first) {
    const shown = this.rows.slice(first, first + this.pageSize);
    fill(
      this.table,
      el(
        "thead",
        el(
          "tr",
          this.columns.map((column) => this.heading(column)),
        ),
      ),
      el(
        "tbody",
        shown.map((row) =>
          el(
            this.isWinner(row) ? "tr.is-winner" : "tr",
            this.columns.map((column) => el(`td.${column.style ?? ""}`, column.show(row))),
          ),
        ),
      ),
    );

    const total = this.rows.length;
    const last = Math.floor((total - 1) / this.pageSize) * this.pageSize;
    const turn = (text, to) =>
      Object.assign(
        button(text, () => this.turnTo(to)),
        { disabled: to < 0 || to > last || to === first },
      );
    if (total <= this.pageSize) {
      fill(this.pager, total === 0 && "Nothing matches.");
    } else {
      fill(
        this.pager,
        turn("First", 0),
        turn("Previous", first - this.pageSize),
        turn("Next", first + this.pageSize),
        turn("Last", last),
        `${countText(first + 1)} to ${countText(first + shown.length)} of ${countText(total)}`,
      );
    }
  }
}
