"""The corrector of spelling errors, which only ever replaces one Chinese character by another."""
