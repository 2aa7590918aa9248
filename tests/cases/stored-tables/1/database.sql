BEGIN TRANSACTION;
CREATE TABLE lines (t_id integer, n integer, item text, PRIMARY KEY (t_id, n));
INSERT INTO "lines" VALUES(1,1,'rope');
CREATE TABLE "smm_audit" (
    id INTEGER PRIMARY KEY,
    table_name text NOT NULL,
    deleted integer NOT NULL,
    key1,
    key2,
    key3,
    key4,
    changed_at text NOT NULL DEFAULT (strftime('%Y-%m-%d %H:%M:%f', 'now')),
    consumed_at text
);
INSERT INTO "smm_audit" VALUES(1,'t',0,2,NULL,NULL,NULL,'2027-01-04 18:41:15.366','2027-01-04 18:41:15.458000+00');
INSERT INTO "smm_audit" VALUES(2,'t',0,1,NULL,NULL,NULL,'2027-01-04 18:41:15.767',NULL);
INSERT INTO "smm_audit" VALUES(3,'t',0,1,NULL,NULL,NULL,'2027-01-04 18:41:15.767',NULL);
INSERT INTO "smm_audit" VALUES(4,'t',0,3,NULL,NULL,NULL,'2027-01-04 18:41:15.820',NULL);
CREATE TABLE smm_versions (leaf text PRIMARY KEY, table_name text NOT NULL, entries BLOB);
INSERT INTO "smm_versions" VALUES('"main"."t"','"main"."t"',NULL);
INSERT INTO "smm_versions" VALUES('"main"."lines"','"main"."lines"',NULL);
INSERT INTO "smm_versions" VALUES('a8e7266834b446c93043eb5b26643877','"main"."t"',X'010200066442D5A39F508FDE047494FE8FCDB30970930101A951138365D9C1FD7BF3A5EA0300066442D5A860D10000000000000000000000000000');
CREATE TABLE t (id integer PRIMARY KEY, v text, at timestamp);
INSERT INTO "t" VALUES(1,'received',NULL);
INSERT INTO "t" VALUES(2,'sent',NULL);
INSERT INTO "t" VALUES(3,'unsent',NULL);
CREATE INDEX smm_audit_646525_waiting ON "smm_audit" (table_name, id)
    WHERE consumed_at IS NULL;
CREATE INDEX smm_audit_646525_consumed ON "smm_audit" (table_name, consumed_at)
    WHERE consumed_at IS NOT NULL;
CREATE TRIGGER smm_audit_t_aeae4f_insert AFTER insert ON "t" BEGIN
    INSERT INTO "smm_audit" (table_name, deleted, key1)
        SELECT 't', 0, NEW."id";
END;
CREATE TRIGGER smm_audit_t_aeae4f_update AFTER update ON "t" BEGIN
    INSERT INTO "smm_audit" (table_name, deleted, key1)
        SELECT 't', 1, OLD."id" WHERE (OLD."id") IS NOT (NEW."id");
    INSERT INTO "smm_audit" (table_name, deleted, key1)
        SELECT 't', 0, NEW."id";
END;
CREATE TRIGGER smm_audit_t_aeae4f_delete AFTER delete ON "t" BEGIN
    INSERT INTO "smm_audit" (table_name, deleted, key1)
        SELECT 't', 1, OLD."id";
END;
CREATE TRIGGER smm_audit_t_lines_b58fbb_insert AFTER insert ON "lines" BEGIN
    INSERT INTO "smm_audit" (table_name, deleted, key1)
        SELECT 't', 0, NEW."t_id";
END;
CREATE TRIGGER smm_audit_t_lines_b58fbb_update AFTER update ON "lines" BEGIN
    INSERT INTO "smm_audit" (table_name, deleted, key1)
        SELECT 't', 0, OLD."t_id" WHERE (OLD."t_id") IS NOT (NEW."t_id");
    INSERT INTO "smm_audit" (table_name, deleted, key1)
        SELECT 't', 0, NEW."t_id";
END;
CREATE TRIGGER smm_audit_t_lines_b58fbb_delete AFTER delete ON "lines" BEGIN
    INSERT INTO "smm_audit" (table_name, deleted, key1)
        SELECT 't', 0, OLD."t_id";
END;
COMMIT;
