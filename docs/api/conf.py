"""Sphinx's settings, for the reference for Python."""

project = "restride for Python"
root_doc = "python"
extensions = ["sphinx.ext.autodoc"]
default_role = "code"
autodoc_member_order = "groupwise"
html_theme = "nature"
html_show_copyright = html_copy_source = False
