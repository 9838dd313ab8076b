"""The classes and parameters of the tools that pfwkit replaces, as translations to its own."""
