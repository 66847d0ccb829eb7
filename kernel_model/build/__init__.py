"""Builds the guest into kernel_model/boot/. Needs the `ziglang` compiler; running does not."""
