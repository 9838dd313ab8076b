/* rows.c - turns an Arrow batch into dicts, so that pyarrow is not needed for that. */
#include "native.h"

static bool bit_at(const void *bits, int64_t i)
{
    return ((const uint8_t *)bits)[i / 8] >> (i % 8) & 1;
}

/* format is "d:PRECISION,SCALE". */
static PyObject *decimal_value(const char *format, const char *bytes)
{
    __int128 value;
    memcpy(&value, bytes, sizeof value);
    unsigned __int128 magnitude = value < 0 ? -(unsigned __int128)value : (unsigned __int128)value;
    char digits[48], *first = digits + sizeof digits;
    *--first = '\0';
    do
        *--first = (char)('0' + magnitude % 10);
    while (magnitude /= 10);
    if (value < 0)
        *--first = '-';

    PyObject *module = PyImport_ImportModule("decimal");
    if (!module)
        return NULL;
    const char *comma = strchr(format, ',');
    char text[80];
    snprintf(text, sizeof text, "%sE%ld", first, comma ? -strtol(comma + 1, NULL, 10) : 0);
    PyObject *result = PyObject_CallMethod(module, "Decimal", "s", text);
    Py_DECREF(module);
    return result;
}

static PyObject *text_value(const struct ArrowArray *column, int64_t start, int64_t end)
{
    const char *text = end > start ? (const char *)column->buffers[2] + start : "";
    return PyUnicode_DecodeUTF8(text, end - start, "replace");
}

static PyObject *cell(const char *format, const struct ArrowArray *column, int64_t row)
{
    int64_t i = column->offset + row;
    if (format[0] == 'n' || (column->buffers[0] && !bit_at(column->buffers[0], i)))
        Py_RETURN_NONE;

    const void *values = column->buffers[1];
    if (column->dictionary)
        return cell("u", column->dictionary, ((const int32_t *)values)[i]);
    switch (format[0]) {
    case 'b':
        return PyBool_FromLong(bit_at(values, i));
    case 'i':
        return PyLong_FromLong(((const int32_t *)values)[i]);
    case 'l':
        return PyLong_FromLongLong(((const int64_t *)values)[i]);
    case 'L':
        return PyLong_FromUnsignedLongLong(((const uint64_t *)values)[i]);
    case 'g':
        return PyFloat_FromDouble(((const double *)values)[i]);
    case 'u':
        return text_value(column, ((const int32_t *)values)[i], ((const int32_t *)values)[i + 1]);
    case 'U':
        return text_value(column, ((const int64_t *)values)[i], ((const int64_t *)values)[i + 1]);
    case 'd':
        return decimal_value(format, (const char *)values + 16 * i);
    default:
        return PyErr_Format(PyExc_NotImplementedError, "a column of Arrow format %s", format);
    }
}

static PyObject *one_row(const struct ArrowSchema *schema, const struct ArrowArray *array,
                         PyObject *names, int64_t row)
{
    PyObject *dict = PyDict_New();
    for (Py_ssize_t i = 0; dict && i < schema->n_children; i++) {
        PyObject *value =
            cell(schema->children[i]->format, array->children[i], array->offset + row);
        if (!value || PyDict_SetItem(dict, PyList_GetItem(names, i), value) < 0)
            Py_CLEAR(dict);
        Py_XDECREF(value);
    }
    return dict;
}

PyObject *batch_rows(pfw_piece *batch, PyObject *names)
{
    struct ArrowSchema schema;
    struct ArrowArray array;
    pfw_error err;
    if (pfw_piece_export(batch, &schema, &array, &err) != PFW_OK)
        return raise_error(&err);

    PyObject *rows = PyList_New(0);
    for (int64_t i = 0; rows && i < array.length; i++) {
        PyObject *row = PyErr_CheckSignals() < 0 ? NULL : one_row(&schema, &array, names, i);
        if (!row || PyList_Append(rows, row) < 0)
            Py_CLEAR(rows);
        Py_XDECREF(row);
    }
    array.release(&array);
    schema.release(&schema);
    return rows;
}
