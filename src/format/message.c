#include "format/format.h"

Message *message_new(const Format *format, GString *text)
{
    Message *message = g_new(Message, 1);
    *message = (Message){
        .format = format,
        .text = text,
        .control_id = g_strdup(""),
        .type = g_strdup(""),
        .ordering_key = g_strdup(""),
    };
    return message;
}

Message *message_with_text(const Message *message, GString *text)
{
    Message *other = g_memdup2(message, sizeof *message);
    other->text = text;
    other->tree = NULL;
    other->control_id = g_strdup(message->control_id);
    other->type = g_strdup(message->type);
    other->ordering_key = g_strdup(message->ordering_key);
    return other;
}

void message_examine(Message *message)
{
    if (message->format->examine && !message->fault)
        message->format->examine(message);
}

void message_skim(Message *message)
{
    if (message->format->skim && !message->fault)
        message->format->skim(message);
    else
        message_examine(message);
}

xmlDoc *message_tree(Message *message, GError **error)
{
    if (!message->format->to_xml)
        fail(error, "a message in the format %s has no XML form", message->format->name);
    else if (!message->tree)
        message->tree = message->format->to_xml(message, error);
    return message->tree;
}

void message_drop_tree(Message *message)
{
    g_clear_pointer(&message->tree, xmlFreeDoc);
}

void message_free(Message *message)
{
    if (!message)
        return;
    if (message->text)
        string_free(message->text);
    g_free(message->control_id);
    g_free(message->type);
    g_free(message->ordering_key);
    g_free(message->fault);
    g_free(message->detail);
    message_drop_tree(message);
    g_free(message);
}

void reader_close(Reader *reader)
{
    if (reader)
        reader->format->close(reader);
}
