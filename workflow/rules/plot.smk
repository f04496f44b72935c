PLOTTED = stored("cubes/{study}/plot.json")
FIGURE = stored(f"figures/{{study,{KNOWN}}}/{{figure,[^/]+}}")
REPORT = stored("report.html")


rule plot_figures:
    """Draw all of one study's figures. Their names depend on its analyses, so the output is their list."""
    input:
        stage_inputs("plot", PLOTTED, FITTED),
    output:
        update(constrained(PLOTTED)),
    log:
        log_of("plot/{study}"),
    localrule: True
    resources:
        login_cores=1,
    params:
        run=RUN,
    shell:
        "{params.run} plot {wildcards.study:q} >> {log:q} 2>&1"


rule offer_figure:
    """One of those figures, as a target."""
    input:
        or_refuse(lambda w: unless(LAB.figure_is_current(w.study, w.figure), "", [PLOTTED.format(study=w.study)])),
    output:
        report(update(FIGURE), caption="../report/figure.rst", category="{study}"),
    log:
        log_of("figure/{study}/{figure}"),
    localrule: True
    params:
        caption=caption_of,
    shell:
        "test -f {output:q} || (echo The study draws no such figure. | tee {log:q} >&2; false)"


rule write_report:
    """Gather every stored study's verdicts, figures and tables on one page."""
    input:
        or_refuse(lambda _: unless(LAB.report_is_current(), REPORT, expand(PLOTTED, study=LAB.chosen))),
    output:
        update(REPORT),
    log:
        log_of("report"),
    localrule: True
    params:
        run=RUN,
    shell:
        "{params.run} report >> {log:q} 2>&1"
