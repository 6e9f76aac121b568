"""What would help against each fault, given how the model came about."""

from pointproc.base.verdict import Finding
from pointproc.hawkes.likelihood.origin import Origin
from pointproc.hawkes.model.process import Process

AUTO_KERNEL = 'let the fit choose the kernel (kernel="auto", with no decay=)'
AUTO_BACKGROUND = 'let the fit learn the background (baseline="auto")'
MOST_FEW_SLOTS = 3  # a sum of more is as flexible as the free kernel


def advice(findings: list[Finding], process: Process, origin: Origin) -> str:
    """A sentence for each fault against which something new is known to help."""
    given: list[str] = []
    sentences = []
    for finding in findings:
        if remedies := [remedy for remedy in _remedies(finding, process, origin) if remedy not in given]:
            sentence = "; or ".join(remedies)
            sentences.append(f"{sentence[0].upper()}{sentence[1:]}.")
            given += remedies
    return " ".join(sentences)


def _remedies(finding: Finding, process: Process, origin: Origin) -> list[str]:
    has_no_choice = origin.chose_background or process.shape.varying is not None
    match finding.fault:
        case "parameters":
            return _for_parameters(finding, process, origin)
        case "faster time scale":
            return _richer_kernel(process, origin)
        case "slower time scale" | "long tail" | "clustering":  # a background that wanders looks the same
            return _richer_kernel(process, origin) + ([] if has_no_choice else [AUTO_BACKGROUND])
        case "trend" | "rhythm" if process.shape.varying is not None:
            return ["give the background a form (baseline=Piecewise(changes), or Periodic(period, pieces))"]
        case "trend" | "rhythm" if not origin.chose_background:
            return [AUTO_BACKGROUND]
        case "trend" if origin.is_same_events:
            return ["fit a shorter window, or give the times of known changes (baseline=Piecewise(changes))"]
        case "rhythm" if origin.is_same_events:
            return ["give the rhythm a form of its own (baseline=Periodic(period, pieces))"]
        case "trend" | "rhythm":
            return ["fit the model to these events"]
        case "delay":
            has_tried_gamma = origin.chose_kernel or process.shape.kernel.spline is not None
            return _any_shape(process) if has_tried_gamma else ['give the kernel a delay (kernel="gamma")']
        case "regular":
            return ['let events inhibit one another (link="softplus"); or look for a schedule or a dead time']
        case "marks":
            return ['let the marks scale the influence (marks="exp", or marks="power" for counts)']
        case "impossible" if origin.n_events:
            return ['give the baseline a floor (bounds={"baseline": (low, None)})']
    return []


def _any_shape(process: Process) -> list[str]:
    return [] if process.shape.kernel.is_one_curve else ['allow a kernel of any smooth shape (kernel="basis")']


def _richer_kernel(process: Process, origin: Origin) -> list[str]:
    if process.shape.kernel.spline is not None:
        return _any_shape(process)
    if not origin.chose_kernel:
        return [AUTO_KERNEL]
    return ['allow every time scale (kernel="free")'] if process.layout.n_slots <= MOST_FEW_SLOTS else []


def _for_parameters(finding: Finding, process: Process, origin: Origin) -> list[str]:
    if not origin.is_same_events:
        return ["fit the model to these events"]
    if origin.is_part:  # this part differs from the others
        return [] if origin.chose_background else [AUTO_BACKGROUND]
    if finding.type_label is not None and "decay" in finding.words and process.shape.kernel.owner == "shared":
        return ['give each type a decay of its own (decay_by="target", with no kernel=)']
    if finding.type_label is not None and finding.words.startswith("another"):  # a value that all types must share
        return []
    return ["free what was fixed, bounded or penalised"]
