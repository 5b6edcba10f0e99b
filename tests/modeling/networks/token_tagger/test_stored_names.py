from pathlib import Path

import torch
from safetensors.torch import load_file

from gecforge.modeling.networks.kinds import load_model
from gecforge.schemas.detector import DetectorCard

STORED = Path(__file__).parents[3] / "stored" / "2" / "detector"


def test_a_bilstm_is_saved_under_the_names_that_it_was_loaded_from(tmp_path):
    load_model(DetectorCard, STORED).save(tmp_path)
    stored, saved = (load_file(folder / "model.safetensors") for folder in (STORED, tmp_path))
    assert "body.weight_hh_l0_reverse" in stored
    torch.testing.assert_close(saved, stored, rtol=0, atol=0)
