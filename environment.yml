# conda env create -f environment.yml && conda activate rbm-core && rbm-core book
# For .xlsx and Parquet data: conda install -c conda-forge pandas openpyxl pyarrow
# For an NVIDIA GPU (device="gpu"), add CuPy afterwards: conda install -c conda-forge "cupy>=14"
name: rbm-core
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.14
  - biopython>=1.85
  - h5py>=3.11
  - lazy-loader>=0.4
  - matplotlib-base>=3.10
  - numba>=0.62
  - numpy>=2.3
  - psutil>=5.9
  - scipy>=1.15
  - threadpoolctl>=3.5
  - tqdm>=4.66
  # The book, and JupyterLab to run its notebooks in.
  - anywidget>=0.9
  - ipykernel>=6.29
  - ipywidgets>=8.1
  - jupyter-book>=1.0.4,<2
  - jupyterlab
  - logomaker>=0.8.6
  - papermill>=2.6
  - scikit-learn>=1.6
  - pip
  - pip:
      - sphinx-mathjax-offline
      - --editable .
