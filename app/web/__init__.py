"""The pages for people: the console and Swagger UI. Both are static and use only the public API."""
