/* Names that restride has too. */
int arena_new, error_set, execute, isas, lower, sort;
