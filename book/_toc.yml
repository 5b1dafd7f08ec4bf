# A page NAME is notebooks/NAME.ipynb or book/NAME.md. Notebooks run in this order.
format: jb-book
root: intro
parts:
  - caption: Machines
    chapters:
      - file: model
      - file: training
      - file: proxies
      - file: sampling
      - file: frequencies
  - caption: Theory
    chapters:
      - file: theory
      - file: random_rbms
  - caption: Theory meets MNIST
    chapters:
      - file: compositional_phase
      - file: transitions
      - file: scorecard
      - file: errata
  - caption: In practice
    chapters:
      - file: your_data
      - file: proteins
      - file: code
      - file: extending
  - caption: Going deeper
    chapters:
      - file: deep
  - caption: Reference
    chapters:
      - file: manual
      - file: commands
      - file: sweeps
      - file: speed
      - file: gpu
      - file: api
      - file: references
