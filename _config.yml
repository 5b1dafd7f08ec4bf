# Read by `rbm-core book`, which runs the notebooks first and adds the quick profile's notice.
title: Compositional representations in RBMs
author: The rbm-core developers
copyright: "2027"
only_build_toc_files: true
execute:
  execute_notebooks: "off"
bibtex_bibfiles: [references.bib]
parse:
  myst_enable_extensions: [amsmath, colon_fence, deflist, dollarmath]
html:
  announcement: ""
sphinx:
  recursive_update: true
  config:
    # Replaces Jupyter Book's list, whose sphinx_thebe breaks pages and whose MathJax is remote.
    extensions:
      - myst_nb
      - jupyter_book
      - sphinx_book_theme
      - sphinx_external_toc
      - sphinx_design
      - sphinx_copybutton
      - sphinx_togglebutton
      - sphinx_comments
      - sphinx-mathjax-offline
      - sphinxcontrib.bibtex
      - sphinx.ext.autodoc
      - sphinx.ext.napoleon
      - rbm_core.app.typography
    html_static_path: [_assets]
    html_css_files: [book.css]
    html_js_files: [search.js, tables.js]
    html_context: {default_mode: auto}
    html_theme_options: {navbar_persistent: []}
    html_title: Compositional representations in RBMs
    html_show_search_summary: false # a browser will not fetch the excerpts from file://
    nb_ipywidgets_js:
      static-widgets.js: {}
    nb_merge_streams: true
    nb_code_prompt_show: Show the code
    nb_code_prompt_hide: Hide the code
    myst_heading_anchors: 3
    bibtex_reference_style: author_year
    bibtex_default_style: plain
    default_role: code
    autodoc_member_order: bysource
    autodoc_typehints: none
    # One short list of parameters or attributes, in which names that share a text stand together.
    napoleon_use_param: false
    napoleon_attr_annotations: false
    napoleon_custom_sections: [[Attributes, params_style]]
    # Docstrings name NumPy's and Python's types, whose manuals are not part of this book.
    nitpick_ignore_regex: [["py:.*", ".*"]]
