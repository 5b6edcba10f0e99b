"""ChERRANT (Zhang et al., 2022), by character: extract the edits of an output, and compare them with a reference's."""
