"""The built-in methods, by name. Importing this imports none of them."""

from distpml.methods.fine_tuning.catalog import FINE_TUNE
from distpml.methods.labels.catalog import LABEL_METHODS
from distpml.methods.survival.catalog import SURVIVAL_METHODS
from distpml.methods.tables.catalog import TABLE_METHODS
from distpml.methods.views.catalog import VIEW_METHODS

METHODS = {
    method.name: method
    for method in (*LABEL_METHODS, *VIEW_METHODS, *TABLE_METHODS, *SURVIVAL_METHODS, FINE_TUNE)
}
