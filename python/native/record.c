/* record.c - JsonDictValue: a JSON object that decodes only the values that are asked for. */
#include "native.h"

enum { INLINE_MEMBERS = 10, FAST_DIGITS = 18 };

typedef struct {
    PyObject base;
    PyObject *owner;
    const char *text;
    size_t size, count;
    pfw_record_member *members; /* NULL until they are listed */
    pfw_record_member few[INLINE_MEMBERS];
} record;

/* The C scanner of the json module, for all that has no fast path here. */
static PyObject *scanner;

int record_setup(void)
{
    PyObject *json = PyImport_ImportModule("json");
    PyObject *decoder = json ? PyObject_CallMethod(json, "JSONDecoder", NULL) : NULL;
    scanner = decoder ? PyObject_GetAttrString(decoder, "scan_once") : NULL;
    Py_XDECREF(decoder);
    Py_XDECREF(json);
    return scanner ? 0 : -1;
}

PyObject *record_new(PyObject *owner, const char *text, size_t size)
{
    record *self = PyObject_New(record, record_type);
    if (!self)
        return NULL;
    self->owner = Py_NewRef(owner);
    self->text = text;
    self->size = size;
    self->members = NULL;
    return &self->base;
}

static void record_dealloc(PyObject *object)
{
    record *self = (record *)object;
    if (self->members != self->few)
        free(self->members);
    Py_DECREF(self->owner);
    free_object(object);
}

/* ---- Decoding ---- */

static PyObject *decode_text(const char *text, size_t size)
{
    return PyUnicode_DecodeUTF8(text, (Py_ssize_t)size, "replace");
}

/* The text must be one JSON value and nothing else. */
static PyObject *decode_json(const char *text, size_t size)
{
    PyObject *string = decode_text(text, size);
    if (!string)
        return NULL;
    PyObject *value = NULL, *found = PyObject_CallFunction(scanner, "Oi", string, 0);
    if (found && PyLong_AsSsize_t(PyTuple_GetItem(found, 1)) == PyUnicode_GetLength(string))
        value = Py_NewRef(PyTuple_GetItem(found, 0));
    else if (found || PyErr_ExceptionMatches(PyExc_StopIteration))
        PyErr_SetString(PyExc_ValueError, "the text is not valid JSON");
    Py_XDECREF(found);
    Py_DECREF(string);
    return value;
}

/* text lies between its quotes. */
static PyObject *decode_string(const char *text, size_t size, bool escaped)
{
    return escaped ? decode_json(text - 1, size + 2) : decode_text(text, size);
}

static PyObject *decode_number(const char *text, size_t size)
{
    bool negative = text[0] == '-';
    long long value = 0;

    if (size > FAST_DIGITS)
        return decode_json(text, size);
    for (size_t i = negative; i < size; i++) {
        if (text[i] < '0' || text[i] > '9')
            return decode_json(text, size);
        value = value * 10 + (text[i] - '0');
    }
    return PyLong_FromLongLong(negative ? -value : value);
}

static PyObject *decode_key(const record *self, const pfw_record_member *m)
{
    return decode_string(self->text + m->key_at, m->key_size, m->key_escaped);
}

static PyObject *decode_value(const record *self, const pfw_record_member *m)
{
    const char *text = self->text + m->value_at;
    switch (m->type) {
    case PFW_MEMBER_STRING:
        return decode_string(text, m->value_size, m->value_escaped);
    case PFW_MEMBER_NUMBER:
        return decode_number(text, m->value_size);
    case PFW_MEMBER_OBJECT:
        return record_new(self->owner, text, m->value_size);
    default:
        return decode_json(text, m->value_size);
    }
}

/* ---- Finding members ---- */

static int list_members(record *self)
{
    if (self->members)
        return 0;
    self->count = pfw_record_members(self->text, self->size, self->few, INLINE_MEMBERS);
    if (self->count <= INLINE_MEMBERS) {
        self->members = self->few;
        return 0;
    }
    self->members = calloc(self->count, sizeof *self->members);
    if (!self->members) {
        PyErr_NoMemory();
        return -1;
    }
    pfw_record_members(self->text, self->size, self->members, self->count);
    return 0;
}

static int escaped_key_equals(const record *self, const pfw_record_member *m, PyObject *key)
{
    PyObject *decoded = decode_key(self, m);
    int equal = decoded ? PyObject_RichCompareBool(decoded, key, Py_EQ) : -1;
    Py_XDECREF(decoded);
    return equal;
}

/* Returns 1 and the last member with that key, 0 if there is none, or -1. */
static int find(record *self, PyObject *key, const pfw_record_member **found)
{
    if (!PyUnicode_CheckExact(key) && !PyUnicode_Check(key))
        return 0;
    if (list_members(self) < 0)
        return -1;
    Py_ssize_t size = 0;
    const char *name = PyUnicode_AsUTF8AndSize(key, &size);
    if (!name) {
        if (!PyErr_ExceptionMatches(PyExc_UnicodeEncodeError))
            return -1;
        PyErr_Clear(); /* a lone surrogate, which only an escaped key can hold */
    }
    for (size_t i = self->count; i-- > 0;) {
        const pfw_record_member *m = &self->members[i];
        int equal = m->key_escaped ? escaped_key_equals(self, m, key)
                                   : name && m->key_size == size &&
                                         memcmp(self->text + m->key_at, name, m->key_size) == 0;
        if (equal) {
            *found = m;
            return equal;
        }
    }
    return 0;
}

static PyObject *subscript(PyObject *self, PyObject *key)
{
    const pfw_record_member *m;
    int found = find((record *)self, key, &m);
    if (found)
        return found < 0 ? NULL : decode_value((record *)self, m);
    if (PyUnicode_Check(key) && PyUnicode_CompareWithASCIIString(key, "args") == 0)
        Py_RETURN_NONE;
    PyObject *arguments = PyTuple_Pack(1, key);
    if (arguments)
        PyErr_SetObject(PyExc_KeyError, arguments);
    Py_XDECREF(arguments);
    return NULL;
}

static PyObject *get(PyObject *self, PyObject *const *args, Py_ssize_t count)
{
    if (count < 1 || count > 2)
        return PyErr_Format(PyExc_TypeError, "get() takes a key and an optional default");
    const pfw_record_member *m;
    int found = find((record *)self, args[0], &m);
    if (found)
        return found < 0 ? NULL : decode_value((record *)self, m);
    return Py_NewRef(count == 2 ? args[1] : Py_None);
}

static int contains(PyObject *self, PyObject *key)
{
    const pfw_record_member *m;
    return find((record *)self, key, &m);
}

/* ---- All members ---- */

static int move_args_last(PyObject *dict)
{
    PyObject *args = Py_XNewRef(PyDict_GetItemString(dict, "args"));
    bool failed = args && (PyDict_DelItemString(dict, "args") < 0 ||
                           PyDict_SetItemString(dict, "args", args) < 0);
    Py_XDECREF(args);
    return failed ? -1 : 0;
}

/* A dict of the outermost members. Without with_values, all its values are None. */
static PyObject *outer_dict(PyObject *object, bool with_values)
{
    record *self = (record *)object;
    PyObject *dict = list_members(self) < 0 ? NULL : PyDict_New();

    for (size_t i = 0; dict && i < self->count; i++) {
        PyObject *key = decode_key(self, &self->members[i]), *value = NULL;
        if (key)
            value = with_values ? decode_value(self, &self->members[i]) : Py_NewRef(Py_None);
        if (!value || PyDict_SetItem(dict, key, value) < 0)
            Py_CLEAR(dict);
        Py_XDECREF(key);
        Py_XDECREF(value);
    }
    if (dict && move_args_last(dict) < 0)
        Py_CLEAR(dict);
    return dict;
}

/* Applies function to a new reference, which may be NULL, and releases that. */
static PyObject *apply(PyObject *(*function)(PyObject *), PyObject *argument)
{
    PyObject *result = argument ? function(argument) : NULL;
    Py_XDECREF(argument);
    return result;
}

static PyObject *keys(PyObject *self, PyObject *Py_UNUSED(args))
{
    return apply(PyDict_Keys, outer_dict(self, false));
}

static PyObject *values(PyObject *self, PyObject *Py_UNUSED(args))
{
    return apply(PyDict_Values, outer_dict(self, true));
}

static PyObject *items(PyObject *self, PyObject *Py_UNUSED(args))
{
    return apply(PyDict_Items, outer_dict(self, true));
}

static PyObject *iterate(PyObject *self)
{
    return apply(PyObject_GetIter, outer_dict(self, false));
}

static Py_ssize_t length(PyObject *self)
{
    PyObject *dict = outer_dict(self, false);
    Py_ssize_t count = dict ? PyDict_Size(dict) : -1;
    Py_XDECREF(dict);
    return count;
}

static int is_true(PyObject *object)
{
    record *self = (record *)object;
    return list_members(self) < 0 ? -1 : self->count > 0;
}

static PyObject *to_dict(PyObject *object, PyObject *Py_UNUSED(args))
{
    const record *self = (record *)object;
    return decode_json(self->text, self->size);
}

static PyObject *compare(PyObject *self, PyObject *other, int operation)
{
    if ((operation != Py_EQ && operation != Py_NE) ||
        !(PyDict_Check(other) || Py_IS_TYPE(other, record_type)))
        Py_RETURN_NOTIMPLEMENTED;
    PyObject *dict = to_dict(self, NULL);
    PyObject *result = dict ? PyObject_RichCompare(dict, other, operation) : NULL;
    Py_XDECREF(dict);
    return result;
}

/* ---- To and from text ---- */

static PyObject *to_text(PyObject *object)
{
    const record *self = (record *)object;
    return decode_text(self->text, self->size);
}

static PyObject *represent(PyObject *self)
{
    return PyUnicode_FromFormat("JsonDictValue(%S)", self);
}

static PyObject *reduce(PyObject *self, PyObject *Py_UNUSED(args))
{
    return Py_BuildValue("O(N)", record_type, to_text(self));
}

static PyObject *from_text(PyTypeObject *Py_UNUSED(type), PyObject *args, PyObject *keywords)
{
    static char *names[] = {"text", NULL};
    PyObject *string;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "U", names, &string))
        return NULL;
    PyObject *owner = PyObject_CallMethod((PyObject *)&PyUnicode_Type, "strip", "O", string);
    if (!owner)
        return NULL;
    Py_ssize_t size;
    const char *text = PyUnicode_AsUTF8AndSize(owner, &size);
    PyObject *self = NULL, *checked = text ? decode_json(text, (size_t)size) : NULL;
    if (checked && PyDict_Check(checked) && (size_t)size <= UINT32_MAX)
        self = record_new(owner, text, (size_t)size);
    else if (checked)
        PyErr_SetString(PyExc_ValueError, "the text is not a JSON object of under 4 GiB");
    Py_XDECREF(checked);
    Py_DECREF(owner);
    return self;
}

static PyMethodDef methods[] = {
    {"get", (PyCFunction)(void (*)(void))get, METH_FASTCALL,
     "get($self, key, default=None, /)\n--\n\nThe value of a key, or default if it is absent."},
    {"keys", keys, METH_NOARGS, "A list of the keys, with args last."},
    {"values", values, METH_NOARGS, "A list of the values, in the order of keys()."},
    {"items", items, METH_NOARGS, "A list of (key, value) pairs, in the order of keys()."},
    {"to_dict", to_dict, METH_NOARGS, "A copy made of plain dicts and lists, as json.loads gives."},
    {"__reduce__", reduce, METH_NOARGS, NULL},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_doc,
     "JsonDictValue(text)\n--\n\n"
     "A read-only mapping over the text of a JSON object, which str() returns.\n\n"
     "Values are decoded when they are asked for, and one that is an object is another\n"
     "JsonDictValue. record[\"args\"] is None if the record has no args. A record keeps\n"
     "the text around it in memory, so use to_dict() to keep a few out of many."},
    {Py_tp_new, from_text},
    {Py_tp_dealloc, record_dealloc},
    {Py_tp_repr, represent},
    {Py_tp_str, to_text},
    {Py_tp_iter, iterate},
    {Py_tp_richcompare, compare},
    {Py_tp_hash, PyObject_HashNotImplemented},
    {Py_tp_methods, methods},
    {Py_mp_subscript, subscript},
    {Py_mp_length, length},
    {Py_sq_contains, contains},
    {Py_nb_bool, is_true},
    {0},
};

PyType_Spec record_spec = {
    .name = "pfwkit._native.JsonDictValue",
    .basicsize = sizeof(record),
    .flags = Py_TPFLAGS_DEFAULT, /* Mapping.register gives `match` only to a mutable type */
    .slots = slots,
};
