-- A roster as format 1 stored it. Every later release must open it whole; never edit it.
BEGIN TRANSACTION;
CREATE TABLE sessions (
    arn TEXT NOT NULL,
    session_id TEXT NOT NULL,
    used_at REAL NOT NULL,
    qualifier TEXT,
    name TEXT,
    profile TEXT,
    endpoint TEXT,
    auth TEXT,
    joined INTEGER NOT NULL,
    vm_started_at REAL,
    active_at REAL,
    stopped INTEGER NOT NULL,
    idle_seconds REAL NOT NULL,
    lifetime_seconds REAL NOT NULL,
    lifecycle_assumed INTEGER NOT NULL,
    stopping_at REAL,
    PRIMARY KEY (arn, session_id)
);
INSERT INTO "sessions" VALUES('arn:aws:bedrock-agentcore:us-west-2:123456789012:harness/agent-abcdefghij','sssssssssssssssssssssssssssssssss',1.0,'staging','x''); DROP TABLE shells; --','dev','https://e','bearer',1,2.0,3.0,0,60.0,600.0,0,6.0);
CREATE TABLE shells (
    arn TEXT NOT NULL,
    session_id TEXT NOT NULL,
    shell_id TEXT NOT NULL,
    default_name TEXT NOT NULL,
    created_at REAL NOT NULL,
    changed_at REAL NOT NULL,
    state TEXT NOT NULL,
    name TEXT,
    started INTEGER NOT NULL,
    holder TEXT,
    position INTEGER,
    modes TEXT,
    note TEXT,
    doubt TEXT,
    PRIMARY KEY (arn, session_id, shell_id),
    FOREIGN KEY (arn, session_id) REFERENCES sessions ON DELETE CASCADE
);
INSERT INTO "shells" VALUES('arn:aws:bedrock-agentcore:us-west-2:123456789012:harness/agent-abcdefghij','sssssssssssssssssssssssssssssssss','a','shell-1',4.0,5.0,'detached','漢',1,NULL,2,'{}','note','maybe_gone');
COMMIT;
PRAGMA user_version = 1;
