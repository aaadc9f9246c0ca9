#include "files/map/rules.h"

#include <string.h>

#include "files/map/reader.h"
#include "files/names.h"

/* Names may have colons, as in "kernel:0". */
static bool ends_pattern(const char *at) {
    return strchr(BLANKS ",", *at) || !strncmp(at, "->", 2) ||
           (*at == ':' && strchr(BLANKS, at[1]));
}

static bool read_pattern(RuleReader *reader, Pattern *pattern, bool is_source) {
    skip_blanks(reader);
    const char *name = reader->at, *equals = name + strspn(name, NAME_CHARACTERS);
    int length = (int)(equals - name);
    equals += strspn(equals, " \t");
    bool is_named = is_source && length && !strchr(DIGITS, *name) && *equals == '=';
    if (is_named)
        reader->at = equals + 1 + strspn(equals + 1, " \t");
    const char *start = reader->at;
    *pattern =
        (Pattern){is_named ? files_print(reader->files, "%.*s", length, name) : "x", NULL, 0};
    for (; !ends_pattern(reader->at); reader->at++) {
        pattern->stars += *reader->at == '*';
        if (*reader->at == '\\' && !*++reader->at)
            return refuse_rule(reader, "a pattern ends with a backslash");
    }
    if (reader->at == start)
        return refuse_word(reader, is_source ? "a pattern" : "a new name");
    pattern->text = files_print(reader->files, "%.*s", (int)(reader->at - start), start);
    return pattern->name && pattern->text &&
           (pattern->stars < MAX_STARS ||
            refuse_rule(reader, "a pattern has at most %d stars", MAX_STARS - 1));
}

static bool read_patterns(RuleReader *reader, Pattern **patterns, int *count, bool are_sources) {
    do {
        if (!(*patterns = arena_grow(&reader->files->arena, *patterns, *count, sizeof(Pattern))) ||
            !read_pattern(reader, &(*patterns)[(*count)++], are_sources))
            return false;
    } while (accept(reader, ","));
    return true;
}

static bool count_stars(RuleReader *reader) {
    Rule *rule = reader->rule;
    int wanted = rule->targets->stars, least = MAX_STARS, most = 0;
    for (int i = 0; i < rule->source_count; i++) {
        least = (int)min64(least, rule->sources[i].stars);
        most = (int)max64(most, rule->sources[i].stars);
    }
    for (int i = 0; i < rule->target_count; i++)
        if (rule->targets[i].stars != wanted)
            return refuse_rule(reader, "'%.80s' and '%.80s' need as many stars as each other",
                               rule->targets->text, rule->targets[i].text);
    rule->shared_stars = (int)min64(wanted, least);
    if (!rule->expression &&
        (rule->source_count != rule->target_count || wanted != least || wanted != most))
        return refuse_rule(
            reader, "without an expression, each pattern needs one new name with as many stars");
    return wanted <= least || (wanted == least + 1 && rule->target_count == 1) ||
           refuse_rule(reader, "'%.80s' has more stars than there is text for",
                       rule->targets->text);
}

/* A tensor may have the name of a keyword. It is then not followed by another pattern. */
static bool accept_keyword(RuleReader *reader, const char *word) {
    RuleReader ahead = *reader;
    if (!accept(&ahead, word) || !*ahead.at || !strchr(BLANKS, *ahead.at))
        return false;
    skip_blanks(&ahead);
    RuleReader further = ahead;
    if (ends_pattern(ahead.at) || *ahead.at == '=' ||
        (strcmp(word, "drop") != 0 && accept(&further, "if ")))
        return false;
    *reader = ahead;
    return true;
}

static bool read_sources(RuleReader *reader) {
    Rule *rule = reader->rule;
    return read_patterns(reader, &rule->sources, &rule->source_count, true) &&
           (rule->kind == RULE_DROP_METADATA || !accept_word(reader, "if") ||
            condition_read(reader, &rule->condition));
}

static bool read_end(RuleReader *reader, const char *expected) {
    skip_blanks(reader);
    return !*reader->at || refuse_word(reader, expected);
}

static bool accept_expression(RuleReader *reader) {
    if (accept(reader, ":"))
        reader->rule->expression = reader->at + strspn(reader->at, BLANKS);
    return reader->rule->expression != NULL;
}

static bool read_change(RuleReader *reader) {
    Rule *rule = reader->rule;
    if (!read_sources(reader) ||
        (accept(reader, "->") &&
         !read_patterns(reader, &rule->targets, &rule->target_count, false)))
        return false;
    if (rule->targets && accept_word(reader, "if"))
        return refuse_rule(reader, "the condition must come before '->'");
    if (!accept_expression(reader) && !read_end(reader, "',', '->' or ': '"))
        return false;
    if (!rule->targets && !rule->expression)
        return refuse_rule(
            reader,
            "'%.80s' is no rule; write 'PATTERN: EXPR' with the space, 'PATTERN -> NAME' "
            "or 'drop PATTERN'",
            rule->sources->text);
    rule->is_for_each = !rule->targets;
    for (int i = 1; i < rule->source_count; i++)
        rule->is_for_each &= !strcmp(rule->sources[i].name, rule->sources->name);
    if (!rule->targets) {
        rule->targets = rule->sources;
        rule->target_count = rule->source_count;
    }
    return rule->is_for_each || count_stars(reader);
}

/* "along AXIS" is short for an expression. */
static bool read_split_or_merge(RuleReader *reader, Rules *rules) {
    Rule *rule = reader->rule;
    bool splits = rule->kind == RULE_SPLIT;
    if (splits && rules->part_count < 2)
        return refuse_rule(reader, "a split needs one -o for each part, and at least two");
    if (!splits && rules->splits)
        return refuse_rule(reader, "a merge must come before every split");
    rules->splits |= splits;
    rules->last_merge = splits ? rules->last_merge : rule;
    rule->is_for_each = true;
    if (!read_sources(reader) || accept_expression(reader))
        return rule->expression != NULL;
    int axis = 0;
    if (!accept_word(reader, "along"))
        return refuse_word(reader, "',', 'along AXIS' or ': '");
    if (!read_integer(reader, &axis, -RST_MAX_RANK, "an axis") || !read_end(reader, "the end"))
        return false;
    const char *name = rule->sources->name;
    rule->expression =
        splits ? files_print(reader->files, "split(%s, %d, axis=%d)", name, rules->part_count, axis)
               : files_print(reader->files, "concatenate(%s, axis=%d)", name, axis);
    return rule->expression != NULL;
}

/* Between quotes, where a backslash makes the next character plain; or else up to one of `stops`,
 * or to a comment. */
static const char *read_text(RuleReader *reader, const char *stops, const char *what) {
    skip_blanks(reader);
    const char *start = reader->at, *at = start;
    if (*start != '"' && *start != '\'') {
        for (; !strchr(stops, *at) && !(*at == '#' && strchr(BLANKS, at[-1])); at++)
            reader->at = strchr(BLANKS, *at) ? reader->at : at + 1;
        return reader->at > start
                   ? files_print(reader->files, "%.*s", (int)(reader->at - start), start)
                   : (refuse_word(reader, what), NULL);
    }
    char *text = ARENA_NEW(&reader->files->arena, char, (int64_t)strlen(start)), *end = text;
    for (at++; text && *at != *start; *end++ = *at++)
        if (!*(at += *at == '\\'))
            return refuse_rule(reader, "a quote is not closed"), NULL;
    reader->at = at + 1;
    return text;
}

static bool read_setting(RuleReader *reader) {
    Rule *rule = reader->rule;
    if (!(rule->key = read_text(reader, BLANKS "=", "a key")) ||
        !(accept(reader, "=") || refuse_word(reader, "'='")) ||
        !(rule->value = read_text(reader, "\r\n", "a value")))
        return false;
    return is_utf8(rule->key) && is_utf8(rule->value)
               ? read_end(reader, "the end")
               : refuse_rule(reader, "metadata must be UTF-8");
}

static bool read_rule(RuleReader *reader, Rules *rules) {
    Rule *rule = reader->rule;
    rule->is_optional = accept_keyword(reader, "optional");
    if (accept_keyword(reader, "drop")) {
        rule->kind = accept_keyword(reader, "metadata") ? RULE_DROP_METADATA : RULE_DROP;
        return read_sources(reader) && read_end(reader, "',' or the end");
    }
    rule->kind = accept_keyword(reader, "metadata") ? RULE_SET_METADATA
                 : accept_keyword(reader, "split")  ? RULE_SPLIT
                 : accept_keyword(reader, "merge")  ? RULE_MERGE
                                                    : RULE_CHANGE;
    return rule->kind == RULE_CHANGE         ? read_change(reader)
           : rule->kind == RULE_SET_METADATA ? read_setting(reader)
                                             : read_split_or_merge(reader, rules);
}

static bool add_rule(Rules *rules, const char *text, const char *place) {
    Rule *rule = text && place ? ARENA_NEW(&rules->files->arena, Rule, 1) : NULL;
    if (!rule)
        return false;
    rule->place = place;
    *(rules->last ? &rules->last->next : &rules->first) = rule;
    rules->last = rule;
    return read_rule(&(RuleReader){rules->files, rule, text}, rules);
}

bool rules_add(Rules *rules, const char *text) {
    return add_rule(rules, text, files_print(rules->files, "rule %d", ++rules->count));
}

static const char *next_line(const char *line) {
    line += strcspn(line, "\r\n");
    return line + (line[0] == '\r' && line[1] == '\n' ? 2 : *line != '\0');
}

static bool is_empty_line(const char *line) {
    return strchr("#\r\n", line[strspn(line, " \t")]);
}

bool rules_add_lines(Rules *rules, const char *text, const char *path) {
    text += strncmp(text, "\xEF\xBB\xBF", 3) ? 0 : 3;
    for (int number = 1; *text;) {
        const char *start = text;
        int first = number;
        size_t indent = strspn(start, " \t");
        do /* a closing bracket may stand at the rule's own indent */
            text = next_line(text), number++;
        while (*text && !is_empty_line(start) &&
               (is_empty_line(text) || strspn(text, " \t") > indent ||
                strchr(")]", text[strspn(text, " \t")])));
        if (!is_empty_line(start) &&
            !add_rule(rules, files_print(rules->files, "%.*s", (int)(text - start), start),
                      files_print(rules->files, "%s, line %d", path, first)))
            return false;
    }
    return true;
}
