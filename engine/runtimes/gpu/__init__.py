"""The tuned path for an NVIDIA card. All but its CUDA graphs also runs on torch's CPU device."""
