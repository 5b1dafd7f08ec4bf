# To publish the book, set Settings > Pages > Source to "GitHub Actions".
# Publishing also overwrites the branch book-notebooks, which the Colab and Binder buttons open.
name: Check and publish

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
          cache: pip
      - name: Fetch the faces, for the published book to picture
        if: github.ref == 'refs/heads/main'
        continue-on-error: true # the book builds without them
        run: |
          make .venv/.ready
          .venv/bin/python -c "from rbm_core.datasets import *; olivetti_faces(True); frey_faces(True)"
      - run: bash .ci/run
        env:
          RBM_CORE_REPOSITORY: https://github.com/${{ github.repository }}@${{ github.sha }}
      - uses: actions/upload-artifact@v5
        with:
          name: notebooks
          path: _build/html/_launch
          if-no-files-found: error
      - uses: actions/upload-pages-artifact@v5
        with:
          path: _build/html

  library:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
          cache: pip
      - run: python -m pip install --no-deps --requirement requirements.txt --editable .
      - run: python -m pytest --ignore tests/app/test_book.py

  publish:
    if: github.ref == 'refs/heads/main'
    needs: check
    runs-on: ubuntu-latest
    concurrency: pages
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - id: deploy
        uses: actions/deploy-pages@v5

  notebooks:
    if: github.ref == 'refs/heads/main'
    needs: check
    runs-on: ubuntu-latest
    concurrency: notebooks
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v6
        with:
          name: notebooks
      - name: Push the chapters that Colab and Binder open
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          gh auth setup-git
          git init --quiet --initial-branch book-notebooks
          git add --all
          git -c user.name="github-actions[bot]" \
            -c user.email="41898282+github-actions[bot]@users.noreply.github.com" \
            commit --quiet --message "The book's notebooks at $GITHUB_SHA"
          git push --force "https://github.com/$GITHUB_REPOSITORY" book-notebooks
