"""The prompt under which a checkpoint is asked for phrases."""

from autoseq._backbones.t5.network import Network
from autoseq._backbones.t5.scoring import score_encoded
from autoseq._backbones.text.instruction import open_question
from autoseq._backbones.text.prompt import Prompt
from autoseq._backbones.text.template import Template, default_template
from autoseq._backbones.text.vocabulary import Vocabulary
from autoseq._training.job import Job


def natural_prompt(job: Job, network: Network, vocabulary: Vocabulary) -> Prompt:
    """The user's template, the paper's, or a question for a checkpoint that cannot fill blanks."""
    if job.template is not None:
        return Prompt(job.template, vocabulary)
    fields = len(job.train.fields.text_names)
    cloze = job.settings.preset == "paper" or _fills_blanks(network, vocabulary)
    return Prompt(default_template(fields) if cloze else open_question(fields), vocabulary)


def _fills_blanks(network: Network, vocabulary: Vocabulary) -> bool:
    """A pre-trained T5 answers a blank with its sentinel. Flan has forgotten how."""
    cloze = Prompt(Template((0, " "), (" in the park.",)), vocabulary)
    encoded = network.encode(cloze.tokens([("The children",)]))
    return float(score_encoded(network, encoded, [cloze.opening]).exp()) > 0.5
