"""Files to series. `reader` takes a file through these steps:

1. `formats` turns bytes into columns, by way of `delimited`, `documents` or `sheets`.
2. `header` finds the table among them, and names its columns.
3. `across` or `down`, by the layout, makes records of a series, a moment and numbers. They ask
   `time_columns` for the time, `rows` for the rows with data, and `ids` for the series.
4. `points` sorts the records, and leaves one for each series and moment.
5. `placing` puts each series on a timeline.

`dates`, `numbers` and `words` know how people write. Each step notes its decisions in the `Task`.
"""
