CREATE TABLE catches (
    ship TEXT,
    id INTEGER,
    species TEXT,
    kilos INTEGER CONSTRAINT more_than_a_hold_takes CHECK (kilos <= 5000),
    PRIMARY KEY (ship, id)
);
CREATE TABLE prices (species TEXT PRIMARY KEY, cents INTEGER);
INSERT INTO prices VALUES ('cod', 410), ('haddock', 295), ('ling', 180);
