-- Fills, indexes and aggregates a table in memory.
CREATE TABLE items (id INTEGER PRIMARY KEY, name TEXT, kind INTEGER);
INSERT INTO items
SELECT value, printf('item-%d-%s', value * 7919 % 100003, hex(value)), value % 1000
FROM generate_series(1, 400000);
CREATE INDEX by_name ON items (name);
SELECT count(*), sum(length(names))
FROM (SELECT group_concat(upper(replace(name, '-', '::'))) AS names FROM items GROUP BY kind);
