"""The sources and destinations that the operator has named.

`registry` finds one by name. `sql_source`, `http_source` and `prometheus` fetch data for the file
reader, and `sql_destination` writes forecasts. `databases` connects for both kinds of SQL.
No error from here holds an address or a password.
"""
