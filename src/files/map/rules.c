#include "files/map/rules.h"

#include <string.h>

#define BLANKS " \t\r\n"
#define DIGITS "0123456789"
#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_" DIGITS

typedef struct {
    Files *files;
    Rule *rule;
    const char *at;
} Reader;

#define refuse_rule(reader, ...) file_refuse((reader)->files, (reader)->rule->place, __VA_ARGS__)

static void skip_blanks(Reader *reader) {
    while (*(reader->at += strspn(reader->at, BLANKS)) == '#')
        reader->at += strcspn(reader->at, "\r\n");
}

static bool accept(Reader *reader, const char *word) {
    skip_blanks(reader);
    bool found = !strncmp(reader->at, word, strlen(word));
    reader->at += found ? strlen(word) : 0;
    return found;
}

/* Names may have colons, as in "kernel:0". */
static bool ends_pattern(const char *at) {
    return strchr(BLANKS ",", *at) || !strncmp(at, "->", 2) ||
           (*at == ':' && strchr(BLANKS, at[1]));
}

static bool read_pattern(Reader *reader, Pattern *pattern, bool is_source) {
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
        return refuse_rule(reader, "expected %s, not %s%.40s%s",
                           is_source ? "a pattern" : "a new name", *start ? "'" : "the end", start,
                           *start ? "'" : "");
    pattern->text = files_print(reader->files, "%.*s", (int)(reader->at - start), start);
    return pattern->name && pattern->text &&
           (pattern->stars < MOST_STARS ||
            refuse_rule(reader, "a pattern has at most %d stars", MOST_STARS - 1));
}

static bool read_patterns(Reader *reader, Pattern **patterns, int *count, bool are_sources) {
    do {
        if (!(*patterns = arena_grow(&reader->files->arena, *patterns, *count, sizeof(Pattern))) ||
            !read_pattern(reader, &(*patterns)[(*count)++], are_sources))
            return false;
    } while (accept(reader, ","));
    return true;
}

static bool count_stars(Reader *reader) {
    Rule *rule = reader->rule;
    int wanted = rule->targets->stars, least = MOST_STARS, most = 0;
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

/* A tensor may be called "drop". */
static bool accept_drop(Reader *reader) {
    Reader ahead = *reader;
    if (!accept(&ahead, "drop") || !*ahead.at || !strchr(BLANKS, *ahead.at))
        return false;
    skip_blanks(&ahead);
    if (ends_pattern(ahead.at) || *ahead.at == '=')
        return false;
    *reader = ahead;
    return true;
}

static bool read_rule(Reader *reader) {
    Rule *rule = reader->rule;
    bool drops = accept_drop(reader);
    if (!read_patterns(reader, &rule->sources, &rule->source_count, true) ||
        (!drops && accept(reader, "->") &&
         !read_patterns(reader, &rule->targets, &rule->target_count, false)))
        return false;
    if (!drops && accept(reader, ":"))
        rule->expression = reader->at + strspn(reader->at, BLANKS);
    else if (*reader->at)
        return refuse_rule(reader, "expected %s, not '%.40s'",
                           drops ? "',' or the end" : "',', '->' or ': '", reader->at);
    if (!drops && !rule->targets && !rule->expression)
        return refuse_rule(
            reader,
            "'%.80s' is no rule; write 'PATTERN: EXPR' with the space, 'PATTERN -> NAME' "
            "or 'drop PATTERN'",
            rule->sources->text);
    rule->is_for_each = !drops && !rule->targets;
    for (int i = 1; i < rule->source_count; i++)
        rule->is_for_each &= !strcmp(rule->sources[i].name, rule->sources->name);
    if (!drops && !rule->targets) {
        rule->targets = rule->sources;
        rule->target_count = rule->source_count;
    }
    return drops || rule->is_for_each || count_stars(reader);
}

static bool add_rule(Rules *rules, const char *text, const char *place) {
    Rule *rule = text && place ? ARENA_NEW(&rules->files->arena, Rule, 1) : NULL;
    if (!rule)
        return false;
    rule->place = place;
    *(rules->last ? &rules->last->next : &rules->first) = rule;
    rules->last = rule;
    return read_rule(&(Reader){rules->files, rule, text});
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

/* Going back to the last star is enough, so this is quadratic at worst. */
bool pattern_match(const Pattern *pattern, const char *name, Capture captures[MOST_STARS]) {
    const char *at = pattern->text, *resume = NULL;
    for (int stars = 0; *at || *name;) {
        Capture *last = stars ? &captures[stars - 1] : NULL;
        if (*at == '*') {
            captures[stars++] = (Capture){name, 0};
            resume = ++at;
        } else if (*name && at[*at == '\\'] == *name) {
            at += 1 + (*at == '\\');
            name++;
        } else if (last && last->at[last->length]) {
            name = last->at + ++last->length;
            at = resume;
        } else {
            return false;
        }
    }
    return true;
}

const char *pattern_fill(Files *files, const Pattern *pattern, const Capture *captures) {
    int64_t size = (int64_t)strlen(pattern->text) + 1;
    for (int i = 0; i < pattern->stars; i++)
        size += captures[i].length;
    char *name = ARENA_NEW(&files->arena, char, size), *end = name;
    for (const char *at = pattern->text; name && *at; at++) {
        if (*at == '*') {
            end = (char *)memcpy(end, captures->at, (size_t)captures->length) + captures->length;
            captures++;
        } else {
            *end++ = *(at += *at == '\\');
        }
    }
    return name;
}
