source: our contract
per_gpu_hour:
  h100: 2.50
  h200: 2.90
