#include "config/words.h"

#include "config/plain_text.h"
#include "util/take.h"

enum {
    LONGEST_WORD = 48, /* above any name, so a word that is cut here matches none */
    LARGEST_SLIP = 2,
};

typedef struct {
    char letters[LONGEST_WORD];
    size_t length;
} Word;

static Word fold(Span text)
{
    Word word = {.length = 0};
    for (size_t at = 0; at < text.length && word.length < LONGEST_WORD;) {
        size_t blank = plain_text_blank(span_from(text, at));
        if (blank == 0)
            word.letters[word.length++] = g_ascii_tolower(text.data[at++]);
        at += blank;
    }
    return word;
}

static bool spells(const Word *word, const char *name)
{
    size_t at = 0;
    for (; *name; name++)
        if (*name != ' ' && (at == word->length || word->letters[at++] != g_ascii_tolower(*name)))
            return false;
    return at == word->length;
}

bool word_is(Span typed, const char *name)
{
    Word word = fold(typed);
    return spells(&word, name);
}

bool words_find(WordList words, Span typed, size_t *index)
{
    Word word = fold(typed);
    for (size_t i = 0; words(i); i++) {
        if (spells(&word, words(i))) {
            *index = i;
            return true;
        }
    }
    return false;
}

char *words_join(WordList words)
{
    GString *text = g_string_new(NULL);
    for (size_t i = 0; words(i); i++)
        g_string_append_printf(text, "%s%s", i > 0 ? ", " : "", words(i));
    return g_string_free(text, false);
}

/* How many letters must be added or dropped; a changed letter is both. Unlike a count of edits,
 * this finds "User Id" for "User", and not the short "URL". */
static size_t distance(const Word *a, const Word *b)
{
    size_t shared[LONGEST_WORD + 1] = {0};
    for (size_t i = 0; i < a->length; i++) {
        size_t diagonal = 0;
        for (size_t j = 1; j <= b->length; j++) {
            size_t above = shared[j];
            bool same = a->letters[i] == b->letters[j - 1];
            shared[j] = same ? diagonal + 1 : MAX(above, shared[j - 1]);
            diagonal = above;
        }
    }
    return a->length + b->length - 2 * shared[b->length];
}

const char *words_nearest(WordList words, Span typed)
{
    Word word = fold(typed);
    const char *nearest = NULL;
    size_t least = 1;
    size_t total = 1;
    for (size_t i = 0; words(i); i++) {
        Word name = fold(span_of(words(i)));
        size_t apart = distance(&word, &name);
        /* As a share of the letters in both, so that short names have no advantage. */
        if (apart * total < least * (word.length + name.length)) {
            nearest = words(i);
            least = apart;
            total = word.length + name.length;
        }
    }
    return nearest;
}

char *words_describe_unknown(WordList words, const char *noun, Span typed)
{
    const char *nearest = words_nearest(words, typed);
    if (!nearest)
        return g_strdup_printf("unknown %s", noun);
    Word word = fold(typed);
    Word name = fold(span_of(nearest));
    GString *text = g_string_new(NULL);
    g_string_printf(text, "unknown %s", noun);
    if (distance(&word, &name) <= LARGEST_SLIP) {
        g_string_append(text, " \"");
        text_append_printable(text, plain_text_trim(typed));
        g_string_append_c(text, '"');
    }
    g_string_append_printf(text, "; the nearest known %s is \"%s\"", noun, nearest);
    return g_string_free(text, false);
}
