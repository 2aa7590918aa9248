#include "config/blocks.h"

#include "config/fields.h"
#include "config/findings.h"
#include "config/plain_text.h"
#include "config/words.h"
#include "transform/rules.h"
#include "util/take.h"

#define HEADER "Connection"
#define COMMENT_MARKS "#;/*-'!%<>"

enum {
    LONGEST_KEY = 48,
    MOST_BLOCKS = 1000,
};

typedef struct {
    GPtrArray *blocks;
    GPtrArray *faults;
    GPtrArray *warnings;
    GPtrArray *unknown_keys;
    unsigned line;
    unsigned header_line; /* 0 before the first header */
    bool header_recased;
    Block *block; /* NULL until it has a key */
    const Key *list;
    bool after_unknown_key;
} Parser;

static void block_free(void *pointer)
{
    Block *block = pointer;
    g_array_unref(block->entries);
    g_array_unref(block->items);
    g_free(block);
}

static Entry *find_entry(const Block *block, const char *name)
{
    for (unsigned i = 0; i < block->entries->len; i++) {
        Entry *entry = &g_array_index(block->entries, Entry, i);
        if (g_str_equal(entry->key->name, name))
            return entry;
    }
    return NULL;
}

const Entry *block_get(const Block *block, const char *name)
{
    const Entry *entry = find_entry(block, name);
    if (entry && entry->value.length > 0)
        return entry;
    for (unsigned i = 0; i < block->entries->len; i++) {
        entry = &g_array_index(block->entries, Entry, i);
        const Key *plain = entry->key->file_for;
        if (plain && g_str_equal(plain->name, name) && entry->value.length > 0)
            return entry;
    }
    return NULL;
}

const Entry *block_first_item(const Block *block, const char *name)
{
    for (unsigned i = 0; i < block->items->len; i++) {
        const Entry *item = &g_array_index(block->items, Entry, i);
        if (g_str_equal(item->key->name, name))
            return item;
    }
    return NULL;
}

unsigned block_line_of(const Block *block, const char *name)
{
    const Entry *entry = name ? block_get(block, name) : NULL;
    return entry ? entry->line : block->line;
}

/* For a key whose parser needs no sketch. */
static bool peek(const Block *block, const char *name, void *field)
{
    const Entry *entry = block_get(block, name);
    if (entry)
        entry->key->parse(NULL, entry->value, field, NULL);
    return entry != NULL;
}

const Format *block_format(const Block *block)
{
    const Format *format = NULL;
    const Source *source = NULL;
    const Transport *transport = NULL;
    if (peek(block, "Format", (void *)&format))
        return format;
    if (peek(block, "Source", (void *)&source) && source && source->format)
        return source->format;
    if (peek(block, "Type", (void *)&transport) && transport && transport->format)
        return transport->format;
    return formats[0];
}

bool block_mentions(const Block *block, const char *name)
{
    return find_entry(block, name) != NULL;
}

const char *block_missing_key(const Block *block)
{
    if (!block_get(block, "Type") && !block_get(block, "Source"))
        return "Type";
    return block_get(block, "Label") ? NULL : "Label";
}

static Block *current_block(Parser *parser)
{
    if (!parser->block) {
        parser->block = g_new(Block, 1);
        *parser->block = (Block){
            .line = parser->header_line ? parser->header_line : parser->line,
            .entries = g_array_new(false, false, sizeof(Entry)),
            .items = g_array_new(false, false, sizeof(Entry)),
            .recased = parser->header_recased,
        };
        g_ptr_array_add(parser->blocks, parser->block);
    }
    return parser->block;
}

static void set_entry(Block *block, Entry entry)
{
    Entry *earlier = find_entry(block, entry.key->name);
    if (earlier)
        *earlier = entry;
    else
        g_array_append_val(block->entries, entry);
}

static void read_item(Parser *parser, Span line)
{
    Entry item = {parser->list, parser->line, plain_text_trim(span_from(line, 1))};
    if (parser->after_unknown_key)
        findings_add(parser->faults, parser->line,
                     "this + line follows an unknown key; correct the header above it");
    else if (!parser->list)
        findings_add(parser->faults, parser->line,
                     "this + line is in no list; put a header such as \"Custom Transformations:\" "
                     "above it");
    else if (item.value.length > 0)
        g_array_append_val(current_block(parser)->items, item);
}

static void read_key(Parser *parser, const Key *key, Span value)
{
    if (!(key->flags & KEY_LIST)) {
        set_entry(current_block(parser), (Entry){key, parser->line, value});
        return;
    }
    parser->list = key;
    if (key->parse && value.length > 0)
        findings_add(parser->warnings, parser->line,
                     "the text after \"%s:\" is ignored; each item needs a line that starts with +",
                     key->name);
}

/* A key behind a pasted bullet, quote or colour code counts too. */
static bool looks_like_key(Span name)
{
    if (name.length == 0 || name.length > LONGEST_KEY || strchr(COMMENT_MARKS, name.data[0]))
        return false;
    for (size_t i = 0; i < name.length; i++)
        if (g_ascii_isalpha(name.data[i]))
            return true;
    return false;
}

/* The key that a line with no colon after it seems meant for: one followed by at most a word. */
static const Key *key_without_colon(Span line)
{
    const Key *key = key_find(line);
    for (size_t length = line.length; !key && length > 0; length--)
        if (plain_text_blank((Span){line.data + length - 1, line.length - length + 1}) > 0)
            return key_find((Span){line.data, length - 1});
    return key;
}

/* Takes `sentence` over. */
static void report_unknown(Parser *parser, char *sentence)
{
    findings_add(parser->warnings, parser->line, "%s", sentence);
    findings_add(parser->unknown_keys, parser->line, "%s", sentence);
    g_free(sentence);
}

static void read_unknown(Parser *parser, Span name, bool has_separator)
{
    const Key *meant = key_without_colon(name);
    if (meant && !has_separator) {
        report_unknown(parser, g_strdup_printf("this line is ignored; if it is meant as a key, "
                                               "start it with \"%s:\"",
                                               meant->name));
    } else if (!has_separator || !looks_like_key(name)) {
        return;
    } else if (!findings_full(parser->unknown_keys)) {
        g_autofree char *unknown = words_describe_unknown(key_name_at, "key", name);
        report_unknown(parser, g_strconcat("this line is ignored: ", unknown, NULL));
    }
    parser->after_unknown_key = true;
}

/* Among the rules this is a fault, since messages would go out without the change. */
static void read_unmarked_rule(Parser *parser)
{
    if (parser->list && parser->list->parse == field_rule)
        findings_add(parser->faults, parser->line,
                     "this looks like a rule; start the line with +, or with # to leave it out");
    else
        report_unknown(parser, g_strdup("this line is ignored; if it is meant as a rule, start it "
                                        "with + and put it under \"Custom Transformations:\""));
}

/* A fault, since its folders would silently go without. */
static bool is_unmarked_route(const Parser *parser, Span line)
{
    return parser->list && g_str_equal(parser->list->name, "Routes") &&
           !strchr("#;", line.data[0]) && memmem(line.data, line.length, "->", 2);
}

static void read_header(Parser *parser, Span name, Span value)
{
    parser->header_line = parser->line;
    parser->header_recased = !span_starts_with(name, HEADER);
    parser->block = NULL;
    if (name.length > strlen(HEADER) && value.length > 0 &&
        !g_ascii_isdigit(name.data[name.length - 1]))
        report_unknown(parser, g_strdup("this is no key: any line that begins with \"" HEADER
                                        "\" starts a new block"));
}

static void read_line(Parser *parser, Span line)
{
    size_t at = 0;
    while (at < line.length && line.data[at] != ':' && line.data[at] != '=')
        at++;
    bool has_separator = at < line.length;
    Span name = plain_text_trim((Span){line.data, at});
    Span value = span_of("");
    if (has_separator)
        value = plain_text_trim(span_from(line, at + 1));

    const Key *key = key_find(name);
    if (g_ascii_strncasecmp(line.data, HEADER, strlen(HEADER)) == 0) {
        read_header(parser, name, value);
    } else if (!key && is_unmarked_route(parser, line)) {
        findings_add(parser->faults, parser->line,
                     "this looks like a route; start the line with +, or with # to leave it out");
    } else if (!key && rules_recognize(line)) {
        read_unmarked_rule(parser);
        return;
    } else if (!key || (!has_separator && !(key->flags & KEY_NAMED))) {
        read_unknown(parser, name, has_separator);
        return;
    } else if (key->flags & KEY_NAMED || line.data[at] == ':') {
        read_key(parser, key, value);
    } else {
        findings_add(parser->faults, parser->line,
                     "a key ends with a colon, not with =; write \"%s: ...\"", key->name);
    }
    parser->after_unknown_key = false;
}

GPtrArray *blocks_parse(const char *text, Settings *settings)
{
    GPtrArray *blocks = g_ptr_array_new_with_free_func(block_free);
    Parser parser = {.blocks = blocks,
                     .faults = settings->faults,
                     .warnings = settings->warnings,
                     .unknown_keys = settings->unknown_keys};
    for (Span line; plain_text_next_line(&text, &line) && blocks->len <= MOST_BLOCKS;) {
        parser.line++;
        if (span_starts_with(line, "+"))
            read_item(&parser, line);
        else if (line.length > 0)
            read_line(&parser, line);
    }
    if (blocks->len > MOST_BLOCKS)
        findings_add(parser.faults, parser.line, "there are over %d blocks, which is the limit",
                     MOST_BLOCKS);
    return blocks;
}
