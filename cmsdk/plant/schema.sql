-- Version 1 of the history. Times are seconds since 1970 in UTC. "JSON" columns hold one object.

-- Facts about the whole plant, such as its "timezone".
CREATE TABLE plant (key TEXT PRIMARY KEY, value TEXT) WITHOUT ROWID;

CREATE TABLE points (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    machine TEXT NOT NULL,
    active INTEGER NOT NULL DEFAULT 1,      -- 0 once it has left the plant file
    settings TEXT NOT NULL DEFAULT '{}',    -- JSON: how it is diagnosed; nothing of its sensor
    sightings TEXT NOT NULL DEFAULT '[]',   -- JSON list: its last few captures, for persistence
    lessons INTEGER NOT NULL DEFAULT 0,     -- counts changes to the examples that it learns from
    learned INTEGER NOT NULL DEFAULT 0,     -- the value of `lessons` at the last training
    model INTEGER REFERENCES models         -- the learned model in effect
);
CREATE INDEX points_by_machine ON points (machine);

-- One diagnosis of one point. Narrow, so that trends are quick to read.
CREATE TABLE measurements (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    point INTEGER NOT NULL REFERENCES points,
    time REAL NOT NULL,
    verdict TEXT NOT NULL,
    confidence REAL NOT NULL,
    stopped INTEGER NOT NULL,
    rpm REAL,
    unit TEXT,
    rise REAL,                              -- the largest ratio of an indicator to its baseline
    scores TEXT NOT NULL,                   -- JSON
    indicators TEXT NOT NULL                -- JSON
);
CREATE INDEX measurements_by_time ON measurements (point, time);

CREATE TABLE details (
    measurement INTEGER PRIMARY KEY REFERENCES measurements ON DELETE CASCADE,
    diagnosis TEXT NOT NULL,                -- JSON: source, channel, faults, reasons, ...
    envelope_top REAL,                      -- the envelope spectrum runs from 0 to this, in Hz
    envelope_peak REAL,
    envelope BLOB                           -- 256 little-endian float16, as fractions of the peak
);

CREATE TABLE waveforms (
    measurement INTEGER PRIMARY KEY REFERENCES measurements ON DELETE CASCADE,
    point INTEGER NOT NULL REFERENCES points,
    kept INTEGER NOT NULL DEFAULT 0,        -- 0: only recent, so it will expire
    signal TEXT NOT NULL,                   -- JSON: fs, gaps, problems
    samples BLOB NOT NULL                   -- little-endian float32
);
CREATE INDEX recent_waveforms ON waveforms (point, measurement) WHERE NOT kept;

-- What showed a verdict that an alarm rests on.
CREATE TABLE evidence (
    measurement INTEGER NOT NULL REFERENCES measurements ON DELETE CASCADE,
    position INTEGER NOT NULL,
    kind TEXT NOT NULL,                     -- Spectrum, Heatmap or Table
    fields TEXT NOT NULL,                   -- JSON
    arrays BLOB NOT NULL,                   -- .npz, without pickles
    PRIMARY KEY (measurement, position)
);

-- The files that a point has handled. Written with the measurement, so that none counts twice.
CREATE TABLE files (
    point INTEGER NOT NULL REFERENCES points,
    name TEXT NOT NULL,
    version TEXT NOT NULL,                  -- changes when the file does
    length INTEGER NOT NULL,                -- samples; 0 if it could not be diagnosed
    checksum INTEGER NOT NULL,              -- CRC-32 of all samples but the last, as float64
    measurement INTEGER NOT NULL,
    PRIMARY KEY (point, name)
) WITHOUT ROWID;
CREATE INDEX files_by_content ON files (point, checksum);

CREATE TABLE baselines (
    id INTEGER PRIMARY KEY,
    point INTEGER NOT NULL REFERENCES points,
    rpm REAL,                               -- the middle of its speed range
    unit TEXT,
    captures INTEGER NOT NULL DEFAULT 0,
    levels TEXT NOT NULL DEFAULT '{}',      -- JSON: indicator -> {"usual": .., "limit": ..}
    retired_at REAL
);
CREATE INDEX baselines_by_point ON baselines (point);

CREATE TABLE baseline_members (
    measurement INTEGER PRIMARY KEY REFERENCES measurements ON DELETE CASCADE,
    baseline INTEGER NOT NULL REFERENCES baselines
);
CREATE INDEX members_by_baseline ON baseline_members (baseline);

CREATE TABLE alarms (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    point INTEGER NOT NULL REFERENCES points,   -- the source
    kind TEXT NOT NULL,                     -- fault, level or sensor
    verdict TEXT NOT NULL,
    frequency REAL,                         -- the rate at which the fault strikes, in Hz
    severity TEXT NOT NULL,                 -- warning, alert or danger
    reason TEXT NOT NULL,
    also_at TEXT NOT NULL DEFAULT '[]',     -- JSON list: other points that show it
    first_seen REAL NOT NULL,
    last_seen REAL NOT NULL,
    raised_at REAL NOT NULL,
    acknowledged_at REAL,
    cleared_at REAL,
    quiet INTEGER NOT NULL DEFAULT 0        -- captures in a row without it
);
CREATE INDEX open_alarms ON alarms (point) WHERE cleared_at IS NULL;

-- Each step in an alarm's life, and the notification that tells of it.
CREATE TABLE events (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    alarm INTEGER NOT NULL REFERENCES alarms,
    measurement INTEGER,                    -- the capture behind it
    notification TEXT NOT NULL              -- JSON, as sinks receive it
);
CREATE INDEX events_by_alarm ON events (alarm);

CREATE TABLE sinks (name TEXT PRIMARY KEY) WITHOUT ROWID;

-- Notifications that a sink has yet to take.
CREATE TABLE outbox (
    sink TEXT NOT NULL,
    event INTEGER NOT NULL REFERENCES events,
    PRIMARY KEY (sink, event)
) WITHOUT ROWID;

-- What inspections found.
CREATE TABLE confirmations (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    point INTEGER NOT NULL REFERENCES points,
    alarm INTEGER REFERENCES alarms,
    label TEXT NOT NULL,
    since REAL NOT NULL,
    until REAL NOT NULL,
    note TEXT NOT NULL,
    made_at REAL NOT NULL,
    withdrawn_at REAL
);

CREATE TABLE confirmed (
    confirmation INTEGER NOT NULL REFERENCES confirmations,
    measurement INTEGER NOT NULL REFERENCES measurements ON DELETE CASCADE,
    PRIMARY KEY (measurement, confirmation)
) WITHOUT ROWID;

-- Every model that a point has learned.
CREATE TABLE models (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    point INTEGER NOT NULL REFERENCES points,
    made_at REAL NOT NULL,
    examples TEXT NOT NULL,                 -- JSON: label -> number of captures
    monitor BLOB NOT NULL                   -- as `Monitor.save` writes it
);
