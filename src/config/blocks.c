#include "config/blocks.h"

#include "config/findings.h"
#include "config/values.h"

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
    unsigned line;
    unsigned header_line; /* 0 before the first header */
    Block *block;         /* NULL until it has a key */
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
    return entry && entry->value.length > 0 ? entry : NULL;
}

static Block *current_block(Parser *parser)
{
    if (!parser->block) {
        parser->block = g_new(Block, 1);
        *parser->block = (Block){
            .line = parser->header_line ? parser->header_line : parser->line,
            .entries = g_array_new(false, false, sizeof(Entry)),
            .items = g_array_new(false, false, sizeof(Entry)),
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
    Entry item = {parser->list, parser->line,
                  plain_text_trim((Span){line.data + 1, line.length - 1})};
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

static void read_unknown(Parser *parser, Span name, bool has_separator)
{
    const Key *meant = key_without_colon(name);
    if (meant && !has_separator) {
        findings_add(parser->warnings, parser->line,
                     "this line is ignored; if it is meant as a key, start it with \"%s:\"",
                     meant->name);
    } else if (!has_separator || !looks_like_key(name)) {
        return;
    } else if (!findings_full(parser->warnings)) {
        g_autofree char *unknown = words_describe_unknown(key_name_at, "key", name);
        findings_add(parser->warnings, parser->line, "this line is ignored: %s", unknown);
    }
    parser->after_unknown_key = true;
}

static void read_header(Parser *parser, Span name, Span value)
{
    parser->header_line = parser->line;
    parser->block = NULL;
    if (name.length > strlen(HEADER) && value.length > 0)
        findings_add(parser->warnings, parser->line,
                     "this is no key: any line that begins with \"" HEADER "\" starts a new block");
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
        value = plain_text_trim((Span){line.data + at + 1, line.length - at - 1});

    const Key *key = key_find(name);
    if (g_ascii_strncasecmp(line.data, HEADER, strlen(HEADER)) == 0) {
        read_header(parser, name, value);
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

static char *host_of(const Block *block)
{
    const Entry *url = block_get(block, "URL");
    return url ? value_url_host(url->value) : NULL;
}

/* A block that gives no password takes that of the block before, but never to another host. */
static void carry_password(const Block *from, Block *to)
{
    const Entry *password = block_get(from, "Password");
    if (!password || find_entry(to, "Password") || block_get(to, "Password File"))
        return;
    g_autofree char *old_host = host_of(from);
    g_autofree char *new_host = host_of(to);
    if (old_host && new_host && g_ascii_strcasecmp(old_host, new_host) == 0)
        set_entry(to, *password);
}

GPtrArray *blocks_parse(const char *text, GPtrArray *faults, GPtrArray *warnings)
{
    GPtrArray *blocks = g_ptr_array_new_with_free_func(block_free);
    Parser parser = {.blocks = blocks, .faults = faults, .warnings = warnings};
    for (Span line; plain_text_next_line(&text, &line) && blocks->len <= MOST_BLOCKS;) {
        parser.line++;
        if (span_starts_with(line, "+"))
            read_item(&parser, line);
        else if (line.length > 0)
            read_line(&parser, line);
    }
    if (blocks->len > MOST_BLOCKS)
        findings_add(faults, parser.line, "there are over %d blocks, which is the limit",
                     MOST_BLOCKS);
    for (unsigned i = 1; i < blocks->len; i++)
        carry_password(blocks->pdata[i - 1], blocks->pdata[i]);
    return blocks;
}
