"""One model for each JSON document. It gives the command's output, the API's answer, the OpenAPI
schema and a notebook's columns, so a new key is one line here."""
