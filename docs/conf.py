"""Build with: sphinx-build -W docs docs/_build"""

from sklearn_metaheur import __version__

project, release, copyright = "sklearn-metaheur", __version__, "the sklearn-metaheur developers"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme = "furo"
exclude_patterns = ["_build"]
myst_heading_anchors = 3
default_role = "literal"
autodoc_typehints = "none"
# scikit-learn documents its metadata routing itself.
ROUTING = "get_metadata_routing, set_fit_request, set_score_request, set_split_request"
autodoc_default_options = {"members": True, "exclude-members": ROUTING}
napoleon_use_ivar = True
napoleon_use_param = napoleon_use_rtype = False
