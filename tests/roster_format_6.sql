-- A roster as format 6 stored it. Every later release must open it whole; never edit it.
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
    stopping_at REAL, storage TEXT, replay_repeats INTEGER, vm_likely_started_at REAL, kept_by TEXT, keep_off INTEGER NOT NULL DEFAULT 0, keep_until REAL, idle_until REAL, is_busy INTEGER NOT NULL DEFAULT 0, pulsed_at REAL, vm_id TEXT, shows_shells INTEGER NOT NULL DEFAULT 0, refuses_commands INTEGER NOT NULL DEFAULT 0, default_name TEXT, busy_at REAL, is_kept INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (arn, session_id)
);
INSERT INTO "sessions" VALUES('arn:aws:bedrock-agentcore:us-west-2:123456789012:harness/agent-abcdefghij','sssssssssssssssssssssssssssssssss',1.0,'staging','x''); DROP TABLE shells; --','dev','https://e','bearer',0,2.0,3.0,0,60.0,600.0,0,6.0,'{"mounts": ["/mnt/work"], "has_volumes": true}',1,1.5,'1eeefbff18b3b842',0,900.0,800.0,1,7.0,'boot',1,0,'calm-otter',8.0,0);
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
    doubt TEXT, paste_is_open INTEGER NOT NULL DEFAULT 0, screen_at TEXT, in_background INTEGER NOT NULL DEFAULT 0, was_in_front INTEGER NOT NULL DEFAULT 0, marks_prompts INTEGER NOT NULL DEFAULT 0, purpose TEXT, attention TEXT, pane TEXT, is_held INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (arn, session_id, shell_id),
    FOREIGN KEY (arn, session_id) REFERENCES sessions ON DELETE CASCADE
);
INSERT INTO "shells" VALUES('arn:aws:bedrock-agentcore:us-west-2:123456789012:harness/agent-abcdefghij','sssssssssssssssssssssssssssssssss','a','shell-1',4.0,5.0,'attached','漢',1,'1eeefbff18b3b842',2,'{}','note','maybe_gone',1,'1eeefbff18b3b842',1,1,1,NULL,'needs you','place',0);
INSERT INTO "shells" VALUES('arn:aws:bedrock-agentcore:us-west-2:123456789012:harness/agent-abcdefghij','sssssssssssssssssssssssssssssssss','h','helper',9.0,10.0,'attached',NULL,1,'1eeefbff18b3b842',NULL,NULL,NULL,NULL,0,NULL,0,0,0,'forwarding',NULL,NULL,0);
COMMIT;
PRAGMA user_version = 6;
