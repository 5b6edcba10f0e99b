import numpy as np
import pytest
import torch
import transformers
from small_models import RIGHT, WRONG, as_accelerator, model_in, read_backs
from torch.nn import functional

from gecforge.modeling.networks.characters.vocabulary import END, START
from gecforge.modeling.networks.seq2seq import search
from gecforge.modeling.networks.seq2seq.network import EncoderDecoder, logarithm
from gecforge.pipelines.text.batch import Text
from gecforge.schemas.corrector import CorrectorNetwork

pytest_plugins = ["small_models"]


def random_network(kind="transformer", encoder=None, **shape):
    torch.manual_seed(1)
    shape = CorrectorNetwork(kind=kind, encoder=encoder and "any", width=16, heads=2, depth=2, **shape)
    return EncoderDecoder(shape, 30, encoder).eval().requires_grad_(False)


def test_fuse_follows_the_papers_equations():
    sizes = {"hidden_size": 12, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 8}
    network = random_network("fuse", transformers.BertModel(transformers.BertConfig(vocab_size=30, **sizes)))
    source, written, places = torch.tensor([[START, 7, 8, 9, END]]), torch.tensor([[START, 7, 11]]), torch.arange(5)

    def attend(attention, queries, memory, is_causal=False):
        keys, values = attention.key_value(memory).chunk(2, dim=-1)
        heads = []
        for query, key, value in zip(
            *(source_states.chunk(2, dim=-1) for source_states in (attention.query(queries), keys, values)), strict=True
        ):
            scores = query @ key.mT / 8**0.5
            heads.append((scores + is_causal * torch.full_like(scores, -1e9).triu(1)).softmax(dim=-1) @ value)
        return attention.output(torch.cat(heads, dim=-1))

    def fused(layer, states, source_states):
        normed = layer.norms[0](states)
        states = (
            states
            + (
                attend(layer.sources[0], normed, normed if source_states is None else source_states)
                + attend(layer.sources[1], normed, knowledge)
            )
            / 2
        )
        return states + layer.feed(layer.norms[1](states))

    knowledge, encoded = network.encoder(source).last_hidden_state, network._embedded(source, places)
    for layer in network.reading:
        encoded = fused(layer, encoded, None)
    states = network._embedded(written, places[:3])
    for layer in network.writing:
        normed = layer.norms[2](states)
        states = fused(layer, states + attend(layer.past, normed, normed, True), network.read_norm(encoded))
    expected = functional.linear(network.write_norm(states), network.vectors.weight).softmax(dim=-1)
    torch.testing.assert_close(network.probabilities(network.read(source), written, places[None, :3]), expected)


def next_probabilities(network, source, output):
    """Without a cache or a batch."""
    read = network.read(torch.tensor([[START, *source, END]]))
    return network.probabilities(read, torch.tensor([[START, *output]]), torch.arange(len(output) + 1)[None])[0, -1]


def plain_greedy(network, source):
    output = []
    while END not in output and len(output) < len(source) * 3 // 2 + 8:
        output.append(int(next_probabilities(network, source, output).argmax()))
    return output[:-1] if END in output else source


def plain_beam_search(network, source, beam):
    beams = [(0.0, [])]
    endings = []
    for length in range(1, len(source) * 3 // 2 + 9):
        longer = []
        for total, output in beams:
            scores = total + logarithm(next_probabilities(network, source, output))
            endings.append((float(scores[END]) / length, output))
            longer += [(score, [*output, number]) for number, score in enumerate(scores.tolist()) if number != END]
        beams = sorted(longer, reverse=True)[:beam]
    return max(endings)[1]


@pytest.fixture
def network_and_sources(small):
    model = model_in(small.corrector("transformer"))
    shuffler = np.random.default_rng(0)
    texts = ["".join(shuffler.choice(WRONG + RIGHT, 2))[at % 5 :] for at in range(21)]
    ids = model.vocabulary.encode(Text.of(texts))
    return model.network.eval().requires_grad_(False), [ids.row(at) for at in range(len(texts))]


def test_the_cache_the_draft_the_batch_and_its_padding_change_nothing(network_and_sources):
    network, sources = network_and_sources
    expected = [plain_greedy(network, source) for source in sources]
    assert sum(output != source for output, source in zip(expected, sources, strict=True)) > 7
    keys = np.arange(len(sources)) * 1000
    sampled = [search.greedy([network], [source], 0, keys[[at]])[0] for at, source in enumerate(sources[:5])]
    for is_accelerator in (False, True):
        with as_accelerator(is_accelerator):
            for draft in (0, 3, search.DRAFT):
                assert search.greedy([network], sources, draft) == expected
            assert search.greedy([network, network], sources) == expected
            assert search.greedy([network], sources, keys=keys)[:5] == sampled


def test_beam_search_finds_what_a_plain_one_does_in_any_batch(network_and_sources):
    network, sources = network_and_sources
    alone = [search.beam_search([network], [source], 3)[0] for source in sources]
    assert alone[:4] == [plain_beam_search(network, source, 3) for source in sources[:4]]
    for is_accelerator in (False, True):
        with as_accelerator(is_accelerator):
            assert search.beam_search([network], sources, 3) == alone


def test_beam_search_keeps_its_state_on_the_device(network_and_sources):
    network, sources = network_and_sources
    steps = []
    network.write_norm.register_forward_hook(lambda *_: steps.append(1))
    with as_accelerator(), read_backs() as counts:
        search.beam_search([network], sources, 3)
    assert len(steps) > 16 and counts.total() == len(steps) // search.STEPS_BETWEEN_CHECKS + 1, counts
