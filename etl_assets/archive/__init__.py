"""JSON pages out of the API and into ODS: `etl archive` and `etl ingest`."""
