-- Run by psql when the database is first made. The server grants its views to tunefleet_reader.
\getenv password VIEWS_PASSWORD
CREATE ROLE tunefleet_reader;
CREATE ROLE grafana LOGIN PASSWORD :'password' IN ROLE tunefleet_reader;
