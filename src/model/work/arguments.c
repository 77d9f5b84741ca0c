#include "model/work/arguments.h"

#include "base/rules.h"

/* No tensor has a longer side, and products of a few such sides fit the types that hold them. */
static const int64_t LONGEST_DIM = (int64_t)1 << 40;

static struct ca_text strip(struct ca_text text, char open, char close)
{
    text = ca_trim(text);
    if (text.len >= 2 && text.ptr[0] == open && text.ptr[text.len - 1] == close)
        return (struct ca_text){text.ptr + 1, text.len - 2};
    return text;
}

/* The items of a list in either spelling, one after the other. */
struct list {
    struct ca_text rest;
    char separator;
    bool is_done;
};

static struct list open_list(struct ca_text text)
{
    text = ca_trim(text);
    bool is_bracketed = text.len && text.ptr[0] == '[';
    text = is_bracketed ? strip(text, '[', ']') : strip(text, '"', '"');
    return (struct list){text, is_bracketed ? ',' : ';', !text.len};
}

/* The next item without its quotes; empty once the list is done. */
static struct ca_text next_item(struct list *list)
{
    if (list->is_done)
        return (struct ca_text){0};
    size_t at = 0;
    bool is_quoted = false;
    for (int depth = 0; at < list->rest.len; at++) {
        char c = list->rest.ptr[at];
        if (c == list->separator && !depth && !is_quoted)
            break;
        is_quoted ^= c == '"';
        depth += is_quoted ? 0 : (c == '[') - (c == ']');
    }
    struct ca_text item = {list->rest.ptr, at};
    list->is_done = at == list->rest.len;
    if (!list->is_done)
        list->rest = (struct ca_text){list->rest.ptr + at + 1, list->rest.len - at - 1};
    return strip(item, '"', '"');
}

static bool add_tensor(struct ca_argument *argument, struct ca_text sides)
{
    struct ca_argument tensor = {.elements = 1};
    for (struct ca_text side; ca_trim(sides).len && ca_split(&sides, ',', &side);) {
        double length;
        if (tensor.dim_count == CA_MOST_DIMS || !ca_parse_real(ca_trim(side), &length) ||
            !(length >= 0 && length <= (double)LONGEST_DIM))
            return false;
        tensor.dims[tensor.dim_count++] = (int64_t)length;
        tensor.elements *= length;
    }
    if (!argument->dim_count) {
        argument->dim_count = tensor.dim_count;
        memcpy(argument->dims, tensor.dims, sizeof tensor.dims);
    }
    argument->elements += tensor.dim_count ? tensor.elements : 0;
    return argument->elements < 0x1p62;
}

static bool is_tensor_list(struct ca_text shape)
{
    struct ca_text inside = ca_trim(strip(shape, '[', ']'));
    return inside.len && inside.ptr[0] == '[';
}

/* "2,3", "[2, 3]", or a list of tensors: "[[2, 3], [4]]". */
static bool parse_shape(struct ca_argument *argument, struct ca_text shape)
{
    if (!is_tensor_list(shape))
        return add_tensor(argument, strip(shape, '[', ']'));
    for (struct list tensors = open_list(shape); !tensors.is_done;)
        if (!add_tensor(argument, strip(next_item(&tensors), '[', ']')))
            return false;
    return true;
}

static void parse_type(struct ca_arena *arena, struct ca_argument *argument)
{
    static const char *const bit_labels[] = {"4", "8", "16", "32", "64", NULL};
    static struct ca_rule_set types = {"src/model/work/rules.txt", "type", ca_number_type_labels},
                              bits = {"src/model/work/rules.txt", "bits", bit_labels};
    const char *name = argument->dim_count ? ca_text_copy(arena, argument->type_name) : NULL;
    int32_t width = ca_label_of(&bits, name);
    argument->element_size = CA_KNOWN(width) ? (1 << width) / 2.0 : CA_NULL_REAL;
    argument->type = ca_label_of(&types, name);
    if (!CA_KNOWN(argument->type) && CA_KNOWN(width))
        argument->type = CA_OTHER_NUMBERS;
}

ca_arguments ca_parse_arguments(struct ca_arena *arena, const char *shapes, const char *types,
                                const char *values, const char *formats)
{
    ca_arguments arguments = {0};
    struct list shape_list = open_list(ca_text_of(shapes)),
                type_list = open_list(ca_text_of(types)),
                value_list = open_list(ca_text_of(values)),
                format_list = open_list(ca_text_of(formats));
    while (!shape_list.is_done) {
        struct ca_argument argument = {0};
        if (!parse_shape(&argument, next_item(&shape_list)))
            return (ca_arguments){0};
        argument.type_name = next_item(&type_list);
        argument.value = next_item(&value_list);
        argument.format = next_item(&format_list);
        parse_type(arena, &argument);
        CA_PUSH(arena, &arguments, argument);
    }
    return arguments;
}

const struct ca_argument *ca_argument_at(const ca_arguments *arguments, size_t position)
{
    static const struct ca_argument nothing = {.element_size = CA_NULL_REAL, .type = CA_NULL32};
    return position < arguments->count ? &arguments->items[position] : &nothing;
}

int32_t ca_truth_of(struct ca_text value)
{
    return ca_text_is(value, "True") ? 1 : ca_text_is(value, "False") ? 0 : CA_NULL32;
}

int64_t ca_integer_of(struct ca_text value)
{
    int64_t number;
    bool is_sound = ca_parse_int(value, &number) && number >= -LONGEST_DIM && number <= LONGEST_DIM;
    return is_sound ? number : CA_NULL64;
}

struct ca_text ca_item_of(struct ca_text list, size_t position)
{
    struct list items = open_list(list);
    struct ca_text first = next_item(&items), item = first;
    if (items.is_done)
        return first;
    for (size_t at = 0; at < position; at++)
        item = next_item(&items);
    return item;
}

/* Adds a tensor's sides, or else dots. Returns whether there is room for more. */
static bool put_tensor(struct ca_buffer *text, struct ca_text shape)
{
    enum { WIDTH = 40 };
    struct ca_argument tensor = {0};
    size_t before = text->len;
    add_tensor(&tensor, strip(shape, '[', ']'));
    for (int side = 0; side < tensor.dim_count; side++) {
        ca_put(text, side ? "x" : before ? ", " : "");
        ca_put_int(text, tensor.dims[side]);
    }
    if (!before || text->len <= WIDTH)
        return true;
    text->len = before;
    ca_put(text, ", ...");
    return false;
}

const char *ca_shapes_text(struct ca_arena *arena, const char *input_shapes)
{
    struct ca_buffer text = {.arena = arena};
    bool has_room = true;
    for (struct list shapes = open_list(ca_text_of(input_shapes)); has_room && !shapes.is_done;) {
        struct ca_text shape = next_item(&shapes);
        if (!is_tensor_list(shape))
            has_room = put_tensor(&text, shape);
        else
            for (struct list tensors = open_list(shape); has_room && !tensors.is_done;)
                has_room = put_tensor(&text, next_item(&tensors));
    }
    return ca_buffer_text(&text);
}
