#include "format/xml_cut.h"

#include "format/charset.h"

enum {
    IN_TEXT,
    AFTER_BRACKET, /* < */
    AFTER_BANG,    /* <! */
    AFTER_DASH,    /* <!- */
    IN_NAME,
    IN_TAG,
    IN_QUOTES,
    IN_TARGET, /* the name of a processing instruction, while it could be "xml" */
    IN_INSTRUCTION,
    IN_COMMENT,
    IN_CDATA,
    IN_DOCTYPE,
};

#define FNV_PRIME UINT64_C(0x100000001B3)

static void enter(XmlCutter *cutter, int state)
{
    cutter->state = state;
    cutter->run = 0;
}

/* Only a tag with the root's name can end a document. If depth alone could, one end tag too many
 * would turn the later children into documents, and they would be sent. */
static XmlCut close_tag(XmlCutter *cutter)
{
    enter(cutter, IN_TEXT);
    if (!cutter->has_root && !cutter->is_end_tag) {
        cutter->has_root = true;
        cutter->root_name = cutter->name;
        cutter->root_initial = cutter->initial;
    }
    bool names_root = cutter->has_root && cutter->name == cutter->root_name;
    if (cutter->is_end_tag) {
        cutter->broken |= cutter->depth <= 1 && !names_root;
        cutter->depth -= cutter->depth > 0;
        cutter->open_roots -= names_root;
    } else if (cutter->last != '/') {
        cutter->depth++;
        cutter->open_roots += names_root;
    }
    return names_root && !cutter->open_roots ? XML_CUT_END : XML_CUT_MORE;
}

/* No tag can hold a <, so one that does was cut short, or lacks a quote. */
static void abandon_tag(XmlCutter *cutter)
{
    cutter->broken = true;
    if (!cutter->is_end_tag) {
        cutter->last = '\0';
        close_tag(cutter);
    }
    enter(cutter, AFTER_BRACKET);
}

static XmlCut take_in_tag(XmlCutter *cutter, char byte)
{
    if (byte == '<') {
        abandon_tag(cutter);
    } else if (cutter->state == IN_QUOTES) {
        if (byte == cutter->quote)
            cutter->state = IN_TAG;
    } else if (byte == '>') {
        return close_tag(cutter);
    } else if (byte == '"' || byte == '\'') {
        cutter->quote = byte;
        cutter->state = IN_QUOTES;
    } else if (byte == '/' || text_is_blank(byte)) {
        cutter->state = IN_TAG;
    } else if (cutter->state == IN_NAME) {
        cutter->name = (cutter->name ^ (unsigned char)byte) * FNV_PRIME;
    }
    cutter->last = byte;
    return XML_CUT_MORE;
}

static XmlCut take_after_bracket(XmlCutter *cutter, char byte)
{
    if (byte == '?' || byte == '!') {
        enter(cutter, byte == '?' ? IN_TARGET : AFTER_BANG);
        return XML_CUT_MORE;
    }
    enter(cutter, IN_NAME);
    cutter->name = 0;
    cutter->initial = byte;
    cutter->is_end_tag = byte == '/';
    return cutter->is_end_tag ? XML_CUT_MORE : take_in_tag(cutter, byte);
}

/* For what ends in `count` of `closer`, and then >. */
static void take_until(XmlCutter *cutter, char byte, char closer, unsigned count)
{
    if (byte == '>' && cutter->run == count)
        enter(cutter, IN_TEXT);
    else
        cutter->run = byte == closer ? MIN(cutter->run + 1, count) : 0;
}

static XmlCut take_in_target(XmlCutter *cutter, char byte)
{
    bool says_xml = cutter->run == strlen("xml");
    if (!says_xml && byte == "xml"[cutter->run]) {
        cutter->run++;
        return XML_CUT_MORE;
    }
    enter(cutter, IN_INSTRUCTION);
    take_until(cutter, byte, '?', 1);
    if (!says_xml || !text_is_blank(byte))
        return XML_CUT_MORE;
    if (cutter->declared || cutter->has_root)
        return XML_CUT_INTERRUPTED;
    cutter->declared = true;
    return XML_CUT_MORE;
}

/* Each declaration inside a DOCTYPE is taken as another, which is near enough for a document that
 * will be refused. */
static void take_in_doctype(XmlCutter *cutter, char byte)
{
    if (cutter->quote) {
        if (byte == cutter->quote)
            cutter->quote = '\0';
    } else if (byte == '"' || byte == '\'') {
        cutter->quote = byte;
    } else if (byte == '>' || byte == '[') {
        enter(cutter, IN_TEXT);
    }
}

static XmlCut take(XmlCutter *cutter, char byte)
{
    switch (cutter->state) {
    case IN_TEXT:
        if (byte == '<')
            enter(cutter, AFTER_BRACKET);
        else if (!text_is_blank(byte) && !(byte && strchr(UTF8_MARK, byte)))
            cutter->broken = true; /* only text outside the root comes here */
        break;
    case AFTER_BRACKET:
        return take_after_bracket(cutter, byte);
    case AFTER_BANG:
        cutter->quote = '\0';
        if (byte == '-')
            enter(cutter, AFTER_DASH);
        else
            enter(cutter, byte == '[' ? IN_CDATA : IN_DOCTYPE);
        break;
    case AFTER_DASH:
        enter(cutter, IN_COMMENT);
        break;
    case IN_TARGET:
        return take_in_target(cutter, byte);
    case IN_INSTRUCTION:
        take_until(cutter, byte, '?', 1);
        break;
    case IN_COMMENT:
        take_until(cutter, byte, '-', 2);
        break;
    case IN_CDATA:
        take_until(cutter, byte, ']', 2);
        break;
    case IN_DOCTYPE:
        take_in_doctype(cutter, byte);
        break;
    default:
        return take_in_tag(cutter, byte);
    }
    return XML_CUT_MORE;
}

/* The > that ends a tag, or NULL if it is not in sight or anything is odd. */
static const char *find_tag_end(const char *at, const char *end)
{
    static const bool matters[256] = {['<'] = true, ['>'] = true, ['"'] = true, ['\''] = true};
    for (char quote = '\0';; at++) {
        while (at < end && !matters[(unsigned char)*at])
            at++;
        if (at == end || *at == '<')
            return NULL;
        if (!quote && *at == '>')
            return at;
        if (!quote || *at == quote)
            quote = (char)(quote ? '\0' : *at);
    }
}

/* Nearly all of a document is text, and whole tags whose first letter shows that they do not name
 * the root. Returns the first byte that is neither. */
static const char *skip_inner_content(XmlCutter *cutter, const char *at, const char *end)
{
    while ((at = memchr(at, '<', (size_t)(end - at))) && end - at > 2) {
        bool is_end_tag = at[1] == '/';
        char initial = at[1 + is_end_tag];
        const char *close = g_ascii_isalpha(initial) && initial != cutter->root_initial &&
                                    cutter->depth > (uint64_t)is_end_tag
                                ? find_tag_end(at + 2, end)
                                : NULL;
        if (!close)
            break;
        if (is_end_tag)
            cutter->depth--;
        else
            cutter->depth += close[-1] != '/';
        at = close + 1;
    }
    return at ? at : end;
}

XmlCut xml_cut(XmlCutter *cutter, Span bytes, size_t *used)
{
    XmlCutter self = *cutter; /* a copy can stay in registers */
    XmlCut cut = XML_CUT_MORE;
    size_t at = 0;
    while (at < bytes.length && cut == XML_CUT_MORE) {
        if (self.state == IN_TEXT && self.has_root)
            at = (size_t)(skip_inner_content(&self, bytes.data + at, bytes.data + bytes.length) -
                          bytes.data);
        if (at < bytes.length)
            cut = take(&self, bytes.data[at++]);
    }
    *cutter = self;
    *used = at;
    return cut;
}
