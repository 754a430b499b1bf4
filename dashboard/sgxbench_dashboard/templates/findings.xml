<?xml version="1.0" encoding="utf-8"?>
<feed xmlns="http://www.w3.org/2005/Atom">
  <title>sgxbench findings</title>
  <subtitle>{{ total | counted("finding") }}{% if page.count > 1 %}, of which this is page {{ page.number }} of {{ page.count }}{% endif %}. The last to be noticed, ended or ruled on is first.</subtitle>
  <id>{{ address }}</id>
  <link rel="self" href="{{ root }}{{ url_for('findings.feed') }}{{ '?' ~ request.args.to_dict() | urlencode if request.args }}"/>
  {% for relation, number in {"first": 1, "previous": page.number - 1, "next": page.number + 1, "last": page.count}.items() if page.count > 1 and 1 <= number <= page.count %}
  <link rel="{{ relation }}" href="{{ root }}{{ url_for('findings.feed') }}{{ page.link(number) }}"/>
  {% endfor %}
  <link href="{{ root }}{{ url_for('findings.index') }}"/>
  <author><name>sgxbench</name></author>
  <updated>{{ newest.isoformat() }}</updated>
  {% for finding in page.rows %}
  {% set worst = finding.lead.change %}
  <entry>
    <title type="text">{{ finding.run.host }} ({{ finding.run.source }}): {{ finding.what }}: {{ finding.why }}</title>
    <id>urn:uuid:{{ uuid(finding) }}</id>
    <link href="{{ root }}{{ url_for('findings.show', name=finding.id) }}"/>
    <published>{{ dates[finding.id][0].isoformat() }}</published>
    <updated>{{ dates[finding.id][1].isoformat() }}</updated>
    <category term="{{ finding.cause }}"/>
    <category term="{{ worst.kind }}"/>
    <summary type="text">Status: {{ finding.status }}. It began on {{ finding.time | day }}. {{ "These are smoke runs, too small to quote. " if finding.run.profile == "smoke" }}{% if worst.kind == "failing" %}There is no value for{% else %}The largest {{ "drift" if worst.kind == "drift" else worst.direction }} is {{ worst | size }}, in{% endif %} the {{ worst.series.metric }} of {{ worst.series.case.benchmark }} in {{ worst.series.case.setting | setting }}{{ " (declared, not proved)" if worst.series is declared }}{{ ": " ~ worst.reason if worst.reason }}. {{ "It ended on %s. " % (worst.ended | day) if worst.ended }}{{ finding.rulings | selectattr("holds") | map(attribute="note") | select | unique | join(" ") }}</summary>
  </entry>
  {% endfor %}
</feed>
