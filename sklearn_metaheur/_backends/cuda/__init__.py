"""The CUDA back end: Triton kernels on torch tensors. Import it through `import_backend`."""
